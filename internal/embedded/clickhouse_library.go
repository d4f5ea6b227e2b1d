//go:build !static

package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// errNoLoader is nil in a build that can load ClickHouse's library.
var errNoLoader error

// serveClickHouse runs `clickhouse local` from the library that its last argument names.
func serveClickHouse(args []string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	library, err := purego.Dlopen(args[len(args)-1], purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return err
	}
	var run func(argc int32, argv **byte) uintptr
	var resultError func(result uintptr) string
	purego.RegisterLibFunc(&run, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, library, "chdb_result_error")

	// Without --interactive, one wrong password or stray byte on a port hangs it and then aborts it.
	argv, err := syscall.SlicePtrFromStrings([]string{
		"clickhouse", "--path=" + filepath.Join(dir, "data"), "--config-file=" + filepath.Join(dir, clickHouseConfigFile),
		"--interactive", "--disable_suggestion", "--history_file=" + filepath.Join(dir, "history"),
		"--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP",
	})
	if err != nil {
		return err
	}
	result := run(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	if result != 0 {
		if message := resultError(result); message != "" {
			return errors.New(message)
		}
	}
	return nil
}
