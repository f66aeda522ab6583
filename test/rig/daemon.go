package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/twmb/franz-go/pkg/sr"
	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/test/rig/readback"
	"github.com/rowcast/rowcast/test/servers"
)

// binary is the program under test: the one that ROWCAST_TEST_BINARY names, or
// else one built from this checkout, with its fault points.
var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ROWCAST_TEST_BINARY"); path != "" {
		return path, nil
	}
	dir, err := servers.ScratchDir("binary")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "rowcast")
	build := exec.Command("go", "build", "-tags", "faultpoints", "-o", path, "github.com/rowcast/rowcast/cmd/rowcast")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build rowcast: %w\n%s", err, out)
	}
	return path, nil
})

// Daemon is one `rowcast run`, with a config file and listeners of its own. The
// embedded Process stops, kills, freezes and thaws it, and has its log. Before a
// Start, Command.Args[0] may be set to another binary, and Command.Env added to.
type Daemon struct {
	*servers.Process
	ConfigPath  string
	APIURL      string
	RegistryURL string
	// Reader reads topics with the schemas of this daemon's built-in registry.
	Reader *readback.Kafka

	rig *Rig
}

// Start starts one more daemon, and waits until it is ready.
func (r *Rig) Start() *Daemon {
	r.t.Helper()
	d := r.Daemon()
	d.Start()
	return d
}

// Daemon returns one more daemon, whose config is written but which is not running yet.
func (r *Rig) Daemon() *Daemon {
	r.t.Helper()
	program, err := binary()
	r.Must(err)
	dir, err := servers.ScratchDir("daemon")
	r.Must(err)
	d := &Daemon{ConfigPath: filepath.Join(dir, "rowcast.yaml"), APIURL: r.freeURL(), RegistryURL: r.freeURL(), rig: r}
	d.Process = &servers.Process{Command: servers.Command{
		Args: []string{program, "run", "-c", d.ConfigPath},
		// A zone with daylight saving, so that a value which passes through local time shows.
		Env:   append(servers.AWSEnv(), "TZ=America/New_York", "ROWCAST_FAULT_DIR="+dir),
		Dir:   dir,
		Ready: servers.AnswersHTTP(d.APIURL + "/readyz"),
	}}
	registry, err := sr.NewClient(sr.URLs(d.RegistryURL), sr.HTTPClient(patientClient))
	r.Must(err)
	d.Reader = &readback.Kafka{Brokers: r.servers.Kafka.Direct, Registry: registry}
	artifacts := r.t.ArtifactDir() // made first, so that it outlasts the clean-up below
	r.t.Cleanup(func() {
		if r.t.Failed() {
			d.testify(artifacts)
		}
		if err := d.Close(); err != nil {
			r.t.Error(err)
		}
	})
	d.WriteConfig()
	return d
}

// testify shows the end of the log. Under go test -artifacts it also keeps all of
// it, with the stacks that SIGQUIT prints.
func (d *Daemon) testify(artifacts string) {
	t, log := d.rig.t, d.Log()
	t.Logf("the log of the daemon at %s ends:\n%s", d.APIURL, log[max(0, len(log)-6000):])
	d.Signal(syscall.SIGQUIT)
	d.Stop()
	if err := os.WriteFile(filepath.Join(artifacts, filepath.Base(d.Command.Dir)+".log"), []byte(d.Log()), 0o600); err != nil {
		t.Log(err)
	}
}

func (r *Rig) freeURL() string {
	r.t.Helper()
	addr, err := servers.FreeAddr()
	r.Must(err)
	return "http://" + addr
}

// Start writes the config and starts the daemon, after stopping it if it runs,
// and waits until it is ready.
func (d *Daemon) Start() {
	d.rig.t.Helper()
	d.Stop()
	d.WriteConfig()
	d.rig.Must(d.Restart(d.rig.t.Context()))
}

// WriteConfig replaces the daemon's config file with the Rig's present config.
func (d *Daemon) WriteConfig() {
	r := d.rig
	r.t.Helper()
	config := clone(r.Config)
	config.Set("api.listen", strings.TrimPrefix(d.APIURL, "http://"))
	if registry, _ := config["registry"].(Map); registry["url"] == nil {
		config.Set("registry.listen", strings.TrimPrefix(d.RegistryURL, "http://"))
	}
	var pipelines []Map
	for _, p := range r.Pipelines {
		pipeline := clone(p.Config)
		if len(p.Sinks) > 0 {
			pipeline["sinks"] = p.Sinks
		}
		pipelines = append(pipelines, pipeline)
	}
	config["pipelines"] = pipelines
	text, err := yaml.Marshal(config)
	r.Must(err)
	r.Must(os.WriteFile(d.ConfigPath+".new", text, 0o600))
	r.Must(os.Rename(d.ConfigPath+".new", d.ConfigPath))
}

func clone(m Map) Map {
	copied := Map{}
	for key, value := range m {
		if nested, ok := value.(Map); ok {
			value = clone(nested)
		}
		copied[key] = value
	}
	return copied
}

// Reload writes the config and has the daemon apply it.
func (d *Daemon) Reload() {
	d.rig.t.Helper()
	d.WriteConfig()
	d.OK("reload")
}

// KillAt makes the daemon kill itself when it next reaches the named fault.Point.
func (d *Daemon) KillAt(point string) { d.arm(point + ".kill") }

// FreezeAt makes the daemon freeze itself when it next reaches the named fault.Point.
func (d *Daemon) FreezeAt(point string) { d.arm(point + ".stop") }

func (d *Daemon) arm(file string) {
	d.rig.t.Helper()
	d.rig.Must(os.WriteFile(filepath.Join(d.Command.Dir, file), nil, 0o600))
}

// AwaitPoint waits until the daemon has reached the point given to KillAt or FreezeAt.
func (d *Daemon) AwaitPoint(point string) {
	d.rig.t.Helper()
	d.rig.Eventually(func() error {
		if armed, _ := filepath.Glob(filepath.Join(d.Command.Dir, point+".*")); len(armed) > 0 {
			return fmt.Errorf("the daemon has not reached %s", point)
		}
		return nil
	})
}

// PeakMemory returns the most resident memory, in bytes, that the running daemon
// has had. It needs Linux.
func (d *Daemon) PeakMemory() int64 {
	d.rig.t.Helper()
	status, err := os.ReadFile("/proc/" + strconv.Itoa(d.PID()) + "/status")
	d.rig.Must(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	_, err = fmt.Sscan(rest, &kilobytes)
	d.rig.Must(err)
	return kilobytes << 10
}
