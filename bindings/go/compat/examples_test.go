package compat

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Each example is built as docs/go.md tells a user to, in a module of its own.
func TestExamplesBuildOutsideTheModuleAndServe(t *testing.T) {
	binding, err := filepath.Abs("..")
	check(t, err)
	for _, name := range []string{"hello", "native"} {
		folder := t.TempDir()
		check(t, os.CopyFS(folder, os.DirFS(filepath.Join(binding, "examples", name))))
		for _, args := range [][]string{
			{"mod", "init", "app"},
			{"mod", "edit", "-require", "sixphase@v0.0.0", "-replace", "sixphase=" + binding},
			{"build"},
		} {
			step := exec.Command("go", args...)
			// An experiment would have the standard library built once more.
			step.Dir, step.Env = folder, append(os.Environ(), "GOEXPERIMENT=")
			if output, err := step.CombinedOutput(); err != nil {
				t.Fatalf("go %v: %s", args, output)
			}
		}

		free, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		free.Close()
		app := exec.Command(filepath.Join(folder, "app"))
		app.Env, app.Stderr = []string{fmt.Sprint("PORT=", free.Addr().(*net.TCPAddr).Port)}, os.Stderr
		check(t, app.Start())
		defer app.Wait()
		defer app.Process.Kill()
		var got string
		for start := time.Now(); got == "" && time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
			got, err = ask(http.DefaultClient, "GET", "http://"+free.Addr().String(), "")
		}
		if !strings.HasPrefix(got, "200") || !strings.HasSuffix(got, "Hello, World!") {
			t.Errorf("%s answered %q, %v", name, got, err)
		}
	}
}
