// Package primitives runs Beam's own tests of that name. An overlay adds their files at build time.
// This file replaces the one of theirs that links the cloud runners.
package primitives

import (
	"testing"

	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	_ "github.com/apache/beam/sdks/v2/go/test/integration" // Keeps what they need in go.mod.
)

func TestMain(m *testing.M) {
	ptest.MainWithDefault(m, "universal")
}
