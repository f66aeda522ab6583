package format_test

import (
	"strings"
	"testing"

	"github.com/rowcast/rowcast/schema/registry/format"
)

func TestLongPathIsAbridged(t *testing.T) {
	found, long := format.Problemf("KIND", "reason"), strings.Repeat("n", 1<<20)
	for range 10_000 {
		var above format.Problems
		above.Add(long, found)
		found = above
	}
	if text := found[0].String(); len(text) > 20_000 || !strings.HasSuffix(text, "n', reason (KIND)") {
		t.Errorf("%d bytes: %.300s", len(text), text)
	}
}
