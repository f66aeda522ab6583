package snapshot

import (
	"slices"
	"testing"
)

func TestListsOfKeysAreBoundedInNumberAndSize(t *testing.T) {
	for _, c := range []struct{ keys, size, want int }{
		{0, 1, 0}, {3, 1, 3}, {20, 1, 10}, {20, keyBytesAtOnce / 4, 4}, {20, 2 * keyBytesAtOnce, 1},
	} {
		if got := firstKeys(slices.Repeat([][]byte{make([]byte, c.size)}, c.keys), 10); len(got) != c.want {
			t.Errorf("of %d keys of %d bytes, %d are asked for, want %d", c.keys, c.size, len(got), c.want)
		}
	}
}
