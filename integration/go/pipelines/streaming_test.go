package pipelines

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"
)

func init() {
	register.Function4x1(describePane)
	beam.RegisterDoFn(&summarizeWindow{})
	beam.RegisterDoFn(&countUpTo{})
}

var tenSeconds = window.NewFixedWindows(10 * time.Second)

// playStream has 1, 2 and 4 in the first window, 8 in the second, and then 16, late, in the first.
func playStream(t *testing.T, s beam.Scope) beam.PCollection {
	stream := teststream.NewConfig()
	if err := errors.Join(
		stream.AddElements(1_000, int64(1), int64(2)),
		stream.AdvanceWatermark(2_000),
		stream.AddElements(3_000, int64(4)),
		stream.AddElements(11_000, int64(8)),
		stream.AdvanceWatermark(12_000),
		stream.AddElements(4_000, int64(16)),
		stream.AdvanceWatermarkToInfinity(),
	); err != nil {
		t.Fatal(err)
	}
	return beam.AddFixedKey(s, teststream.Create(s, stream))
}

func expectInAllWindows(s beam.Scope, values beam.PCollection, want ...any) {
	passert.Equals(s, beam.WindowInto(s, window.NewGlobalWindows(), values), want...)
}

func TestScriptedElementsArriveUnchanged(t *testing.T) {
	for _, element := range []any{"text", []byte{1, 2}, 42} {
		stream := teststream.NewConfig()
		if err := stream.AddElements(0, element); err != nil {
			t.Fatal(err)
		}
		ptest.BuildAndRun(t, func(s beam.Scope) {
			passert.Equals(s, teststream.Create(s, stream), element)
		})
	}
}

func describePane(pane beam.PaneInfo, w beam.Window, _ int, next func(*int64) bool) string {
	var sum, value int64
	for next(&value) {
		sum += value
	}
	timings := map[typex.PaneTiming]string{
		typex.PaneEarly: "early", typex.PaneOnTime: "on time", typex.PaneLate: "late",
	}
	return fmt.Sprintf("%d %s: %d", w.MaxTimestamp().Milliseconds(), timings[pane.Timing], sum)
}

func TestWindowsWithTriggers(t *testing.T) {
	when := trigger.AfterEndOfWindow().
		EarlyFiring(trigger.AfterCount(2)).
		LateFiring(trigger.AfterCount(1))

	ptest.BuildAndRun(t, func(s beam.Scope) {
		windowed := beam.WindowInto(s, tenSeconds, playStream(t, s),
			beam.Trigger(when), beam.PanesAccumulate(), beam.AllowedLateness(time.Minute))
		expectInAllWindows(s, beam.ParDo(s, describePane, beam.GroupByKey(s, windowed)),
			"9999 early: 3", "9999 on time: 7", "9999 late: 23", "19999 on time: 8")
	})
}

// summarizeWindow keeps a window's values in state, and reports them from a timer at its end.
type summarizeWindow struct {
	Sum    state.Value[int64]
	Values state.Bag[int64]
	End    timers.EventTime
}

func (fn *summarizeWindow) ProcessElement(
	w beam.Window, sp state.Provider, tp timers.Provider, _ int, value int64, _ func(string),
) error {
	fn.End.Set(tp, w.MaxTimestamp().ToTime())
	sum, _, err := fn.Sum.Read(sp)
	return errors.Join(err, fn.Sum.Write(sp, sum+value), fn.Values.Add(sp, value))
}

func (fn *summarizeWindow) OnTimer(
	_ context.Context, sp state.Provider, _ timers.Provider, _ int, _ timers.Context,
	emit func(string),
) error {
	sum, _, sumErr := fn.Sum.Read(sp)
	values, _, valuesErr := fn.Values.Read(sp)
	emit(fmt.Sprintf("%d from %d", sum, len(values)))
	return errors.Join(sumErr, valuesErr)
}

func TestStateAndTimers(t *testing.T) {
	summarize := &summarizeWindow{
		Sum:    state.MakeValueState[int64]("sum"),
		Values: state.MakeBagState[int64]("values"),
		End:    timers.InEventTime("end"),
	}

	ptest.BuildAndRun(t, func(s beam.Scope) {
		summaries := beam.ParDo(s, summarize, beam.WindowInto(s, tenSeconds, playStream(t, s)))
		expectInAllWindows(s, summaries, "7 from 3", "8 from 1") // 16 finds its window expired.
	})
}

// countUpTo emits the numbers below its element, from several ranges, and pauses after every third.
type countUpTo struct{}

func (*countUpTo) CreateInitialRestriction(end int64) offsetrange.Restriction {
	return offsetrange.Restriction{End: end}
}

func (*countUpTo) SplitRestriction(_ int64, r offsetrange.Restriction) []offsetrange.Restriction {
	return r.EvenSplits(4)
}

func (*countUpTo) RestrictionSize(_ int64, r offsetrange.Restriction) float64 { return r.Size() }

func (*countUpTo) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(offsetrange.NewTracker(r))
}

func (*countUpTo) ProcessElement(
	tracker *sdf.LockRTracker, _ int64, emit func(int64),
) sdf.ProcessContinuation {
	start := tracker.GetRestriction().(offsetrange.Restriction).Start
	for n := start; n < start+3; n++ {
		if !tracker.TryClaim(n) {
			return sdf.StopProcessing()
		}
		emit(n)
	}
	return sdf.ResumeProcessingIn(time.Millisecond)
}

func TestSplittableDoFn(t *testing.T) {
	var want []int64
	for n := range int64(50) {
		want = append(want, n)
	}

	ptest.BuildAndRun(t, func(s beam.Scope) {
		numbers := beam.ParDo(s, &countUpTo{}, beam.Create(s, int64(50)))
		passert.EqualsList(s, numbers, want)
		passert.Count(s, numbers, "numbers", len(want)) // Groups what the SDK calls unbounded.
	})
}
