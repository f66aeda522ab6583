package servers

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"text/template"
)

var (
	// ErrNoConda means that no installer for conda-forge is on PATH.
	ErrNoConda = errors.New("none of micromamba, mamba and conda is on PATH")
	// ErrMaven means that Maven could not fetch the libraries it was asked for.
	ErrMaven = errors.New("cannot fetch from Maven Central")
)

const python = "python3.15"

//go:embed pom.xml
var pomTemplate string

// Conda returns the prefix of the environment called name, after installing
// packages (such as "mysql-server=8.4") into it from conda-forge if need be. Programs
// are in the prefix's bin folder. One name stands for one list of packages.
func Conda(ctx context.Context, name string, packages ...string) (string, error) {
	return install(name, packages, func(prefix string) error {
		for _, tool := range []string{"micromamba", "mamba", "conda"} {
			if path, err := exec.LookPath(tool); err == nil {
				announce(packages, prefix)
				args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
				return run(exec.CommandContext(ctx, path, append(args, packages...)...))
			}
		}
		return ErrNoConda
	})
}

func announce(contents []string, dir string) {
	fmt.Fprintf(os.Stderr, "installing %s in %s\n", strings.Join(contents, " "), dir)
}

// Python returns the interpreter of the virtual environment called name, after
// installing requirements (such as "duckdb==2.0.1") into it if need be. One name
// stands for one list of requirements.
func Python(ctx context.Context, name string, requirements ...string) (string, error) {
	dir, err := install(name, append([]string{python}, requirements...), func(dir string) error {
		announce(requirements, dir)
		if err := run(exec.CommandContext(ctx, python, "-m", "venv", dir)); err != nil {
			return err
		}
		args := append([]string{"-m", "pip", "install", "--quiet", "--only-binary", ":all:"}, requirements...)
		return run(exec.CommandContext(ctx, filepath.Join(dir, "bin", "python"), args...))
	})
	return filepath.Join(dir, "bin", "python"), err
}

// Maven returns a class path that holds artifacts, each written as
// "group:artifact:version", and all that they need at run time. It has the form
// FOLDER/*. One name stands for one list of artifacts.
func Maven(ctx context.Context, name string, artifacts ...string) (string, error) {
	dir, err := install(name, artifacts, func(dir string) error {
		mvn, err := exec.LookPath("mvn")
		if err != nil {
			return err
		}
		announce(artifacts, dir)
		if err := writePOM(dir, artifacts); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, mvn, "--batch-mode", "--quiet", "enforcer:enforce",
			"dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib")
		cmd.Dir = dir
		if err := run(cmd); err != nil {
			return fmt.Errorf("%w: %w", ErrMaven, err)
		}
		return nil
	})
	return filepath.Join(dir, "lib", "*"), err
}

func writePOM(dir string, artifacts []string) error {
	coordinates := make([][]string, len(artifacts))
	for i, artifact := range artifacts {
		if coordinates[i] = strings.Split(artifact, ":"); len(coordinates[i]) != 3 {
			return fmt.Errorf("artifact %q is not group:artifact:version", artifact)
		}
	}
	var pom strings.Builder
	if err := template.Must(template.New("pom").Parse(pomTemplate)).Execute(&pom, coordinates); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, "pom.xml"), pom.String())
}

// install has fill make the cache folder called name, unless an earlier run
// finished doing so with the same contents. Conda prefixes cannot be renamed
// into place, so a receipt, written last, is what marks one as whole.
func install(name string, contents []string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "rowcast", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}

	receipt, want := filepath.Join(dir, ".installed"), strings.Join(contents, " ")
	if got, err := os.ReadFile(receipt); err == nil && string(got) == want {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, writeFile(receipt, want)
}

// run runs cmd to its end, and puts the last of its output in any error.
func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, tail(out))
	}
	return nil
}

func tail(output []byte) []byte {
	return output[max(0, len(output)-4096):]
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
