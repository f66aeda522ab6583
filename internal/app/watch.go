package app

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// quiet is how long a file must be left alone, so that half a save is not read.
const quiet = 300 * time.Millisecond

// watch calls changed after the file at path may have changed, until ctx ends.
// It watches folders, because editors replace the file, and Kubernetes swaps
// the link ..data through which the file is reached.
func watch(ctx context.Context, path string, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch %s: %w", path, err)
	}
	defer watcher.Close()
	if err := watcher.Add(filepath.Dir(path)); err != nil {
		return fmt.Errorf("watch %s: %w", path, err)
	}
	// The first look covers a change made while the daemon started.
	settled := time.NewTimer(quiet)
	defer settled.Stop()
	for target := path; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: //nolint:errcheck // whatever the cause, events were lost
			settled.Reset(quiet)
		case event := <-watcher.Events:
			name := filepath.Base(event.Name)
			if name == filepath.Base(path) || name == filepath.Base(target) || name == "..data" {
				settled.Reset(quiet)
			}
		case <-settled.C:
			if resolved, err := filepath.EvalSymlinks(path); err == nil && watcher.Add(filepath.Dir(resolved)) == nil {
				target = resolved
			}
			changed()
		}
	}
}
