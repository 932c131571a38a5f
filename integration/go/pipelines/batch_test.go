package pipelines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
)

func init() {
	register.Function2x0(splitWords)
	register.Function2x1(formatCount)
	register.Function1x2(byLength)
	register.Function4x1(describeLength)
	register.Function2x1(measure)
	beam.RegisterDoFn(&failOnce{})
}

func splitWords(line string, emit func(string)) {
	for _, word := range strings.Fields(line) {
		emit(word)
	}
}

func formatCount(word string, count int) string { return fmt.Sprintf("%s: %d", word, count) }

func TestWordCount(t *testing.T) {
	var text strings.Builder
	var want []string
	for n := 1; n <= 200; n++ {
		word := fmt.Sprintf("wörd%d", n)
		text.WriteString(strings.Repeat(word+" ", n) + "\n")
		want = append(want, formatCount(word, n))
	}
	input, output := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(input, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}

	ptest.BuildAndRun(t, func(s beam.Scope) {
		words := beam.ParDo(s, splitWords, textio.Read(s, input))
		textio.Write(s, output, beam.ParDo(s, formatCount, stats.Count(s, words)))
	})

	written, err := os.ReadFile(output)
	got := strings.Split(strings.TrimSpace(string(written)), "\n")
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func byLength(word string) (int, string) { return len(word), word }

func drain(next func(*string) bool) []string {
	var values []string
	for value := ""; next(&value); {
		values = append(values, value)
	}
	slices.Sort(values)
	return values
}

func describeLength(
	length int, label string, all func(*string) bool, ofLength func(int) func(*string) bool,
) string {
	return fmt.Sprintf("%s %d: %v of %d", label, length, drain(ofLength(length)), len(drain(all)))
}

func TestSideInputs(t *testing.T) {
	ptest.BuildAndRun(t, func(s beam.Scope) {
		words := beam.Create(s, "a", "bb", "cc")
		described := beam.ParDo(s, describeLength, beam.Create(s, 1, 2, 3),
			beam.SideInput{Input: beam.Create(s, "length")},
			beam.SideInput{Input: words},
			beam.SideInput{Input: beam.ParDo(s, byLength, words)})
		passert.Equals(s, described,
			"length 1: [a] of 3", "length 2: [bb cc] of 3", "length 3: [] of 3")
	})
}

var (
	elements = beam.NewCounter("test", "elements")
	sizes    = beam.NewDistribution("test", "sizes")
	level    = beam.NewGauge("test", "level")
)

// failOnce fails at the element 3, after it has counted and emitted it, unless Marker exists.
type failOnce struct{ Marker string }

func (fn *failOnce) ProcessElement(ctx context.Context, n int, emit func(int)) error {
	elements.Inc(ctx, 1)
	emit(n)
	if n == 3 && os.Mkdir(fn.Marker, 0o700) == nil {
		return errors.New("a passing fault")
	}
	return nil
}

func userMetrics(result beam.PipelineResult) metrics.QueryResults {
	return result.Metrics().Query(func(m beam.MetricResult) bool { return m.Namespace() == "test" })
}

func TestFailedBundleIsRetried(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "failed")

	result := ptest.BuildAndRun(t, func(s beam.Scope) {
		passed := beam.ParDo(s, &failOnce{Marker: marker}, beam.Create(s, 1, 2, 3, 4))
		passert.Equals(s, passed, 1, 2, 3, 4)
	})

	if _, err := os.Stat(marker); err != nil {
		t.Errorf("no attempt failed: %v", err)
	}
	if got := userMetrics(result).Counters(); len(got) != 1 || got[0].Committed != 4 {
		t.Errorf("got the counters %+v; want one that committed 4", got)
	}
}

func TestLastingFailureReachesTheClient(t *testing.T) {
	p, s := beam.NewPipelineWithRoot()
	passert.Equals(s.Scope("Doomed"), beam.Create(s, "found"), "expected")

	err := ptest.Run(p)

	for _, text := range []string{"Doomed", "found", "expected"} {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v; want an error with %q", err, text)
		}
	}
}

func measure(ctx context.Context, n int) int {
	elements.Inc(ctx, 1)
	sizes.Update(ctx, int64(n))
	level.Set(ctx, 7)
	return n
}

func TestMetrics(t *testing.T) {
	found := userMetrics(ptest.BuildAndRun(t, func(s beam.Scope) {
		beam.ParDo(s.Scope("Measuring"), measure, beam.Reshuffle(s, beam.Create(s, 2, 3, 10)))
	}))

	counters := found.Counters()
	if len(counters) != 1 || counters[0].Result() != 3 ||
		!strings.HasPrefix(counters[0].Transform(), "Measuring/") {
		t.Errorf("got the counters %+v; want 3 in Measuring", counters)
	}
	want := metrics.DistributionValue{Count: 3, Sum: 15, Min: 2, Max: 10}
	if got := found.Distributions(); len(got) != 1 || got[0].Result() != want {
		t.Errorf("got the distributions %+v; want %+v", got, want)
	}
	if got := found.Gauges(); len(got) != 1 || got[0].Result().Value != 7 {
		t.Errorf("got the gauges %+v; want 7", got)
	}
}
