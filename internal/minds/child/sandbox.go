package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/forklab/forklab/internal/minds/child/doorway"
)

// Where a sandboxed program finds things. They are the same on every machine, since prompts quote them.
const (
	Workspace = "/workspace"
	Home      = "/home/agent"
	// scenarioMount has the files of the scenario's folder that the program may read.
	scenarioMount = "/scenario"
	ownBinary     = "/run/forklab/forklab"
)

// Confinement is what a scenario's `sandbox` opens.
type Confinement struct {
	// Read are more files and folders, which are mounted read-only.
	Read    []string `json:"read,omitempty"`
	Network bool     `json:"network,omitempty"`
}

// Sandbox launches a program under bubblewrap. It sees the system and its own
// toolchain read-only, two folders of its own, a few variables, and the recorder.
type Sandbox struct {
	Confinement
	// ScenarioDir is where relative paths start.
	ScenarioDir string
	// Workspace and Home are the folders outside that it may write. With no Home, that is empty and is lost.
	Workspace, Home string
	PassEnv         []string
	// Emptied are files, by their paths inside, that are shown without their content.
	Emptied []string
}

var (
	systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store"}
	// systemSettings leaves out most of /etc, which holds secrets too.
	systemSettings = []string{
		"alternatives", "ca-certificates", "fonts", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "mime.types", "os-release",
		"pki/ca-trust", "pki/tls/certs", "protocols", "services", "ssl/certs", "ssl/openssl.cnf", "terminfo", "java*", "perl", "python*",
	}
	ownSettings = map[string]string{
		"/etc/passwd": "agent:x:1000:1000:agent:" + Home + ":/bin/bash\n",
		"/etc/group":  "agent:x:1000:\n",
		"/etc/hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
	}
	isolation = []string{
		"--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL", "--hostname", "sandbox",
		"--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--size", "1073741824", "--tmpfs", "/tmp",
	}
	fixedVariables = []string{"HOME=" + Home, "USER=agent", "LOGNAME=agent", "SHELL=/bin/bash", "TZ=UTC", "LANG=C.UTF-8", "TERM=dumb"}
)

// CheckSandbox says why this machine can have no sandbox, and what to do about it.
var CheckSandbox = sync.OnceValue(func() error {
	const without = "or go without it (`sandbox: false`, or no --sandbox) and let the program run as you, with all your files and the network"
	if runtime.GOOS != "linux" {
		return errors.New("the sandbox needs Linux; run forklab in a Linux container or virtual machine, " + without)
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		return errors.New("the sandbox needs bubblewrap, and bwrap is not on PATH; install it, as with `apt install bubblewrap`, " + without)
	}
	said, err := exec.Command("bwrap", slices.Concat(isolation, systemMounts(), []string{"--", "/bin/sh", "-c", ""})...).CombinedOutput()
	if err != nil {
		const mend = "allow user namespaces (on Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`)"
		return fmt.Errorf("bubblewrap cannot make a sandbox here (%s); %s, %s", lastWords(string(said)), mend, without)
	}
	return nil
})

var systemMounts = sync.OnceValue(func() (mounts []string) {
	for _, path := range systemFolders {
		if target, err := os.Readlink(path); err == nil {
			mounts = append(mounts, "--symlink", target, path)
		} else {
			mounts = append(mounts, "--ro-bind-try", path, path)
		}
	}
	for _, pattern := range systemSettings {
		paths, _ := filepath.Glob(filepath.Join("/etc", pattern))
		for _, path := range paths {
			mounts = append(mounts, "--ro-bind-try", path, path)
		}
	}
	return mounts
})

// Prepare takes dir for the working folder, which is the Workspace or else the ScenarioDir.
func (s Sandbox) Prepare(ctx context.Context, command []string, dir string) (*Launch, error) {
	if err := CheckSandbox(); err != nil {
		return nil, err
	}
	view := newView(s)
	command, err := view.admit(command, dir)
	if err != nil {
		return nil, err
	}
	launch := &Launch{}
	arguments := slices.Concat(isolation, systemMounts(), view.mounts())
	arguments, command, err = launch.connect(arguments, command, s.Network)
	if err == nil {
		arguments, err = launch.addSettings(arguments, s.Emptied)
	}
	if err != nil {
		launch.Close()
		return nil, err
	}
	for _, folder := range view.hidden {
		arguments = append(arguments, "--remount-ro", folder)
	}
	arguments = append(arguments, "--dir", scenarioMount, "--remount-ro", "/", "--chdir", view.inside(dir), "--")
	launch.cmd = exec.CommandContext(ctx, "bwrap", append(arguments, command...)...)
	launch.cmd.ExtraFiles = launch.files
	launch.cmd.Env = slices.Concat(fixedVariables, view.variables())
	return launch, nil
}

// connect gives the program its route to the recorder.
func (l *Launch) connect(arguments, command []string, sharesNetwork bool) (_, _ []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	arguments = append(arguments, "--ro-bind", self, ownBinary)
	if sharesNetwork {
		l.Listener, err = listenOnLoopback()
		return append(arguments, "--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"), command, err
	}
	inner, err := newInnerListener()
	if err != nil {
		return nil, nil, err
	}
	l.Listener = inner
	l.files = append(l.files, inner.inside)
	return append(arguments, "--setenv", doorway.Variable, "1"), append([]string{ownBinary}, command...), nil
}

func (l *Launch) addSettings(arguments, emptied []string) (_ []string, err error) {
	for path, text := range ownSettings {
		arguments, err = l.addFile(arguments, "--file", path, text)
		if err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(emptied))) {
		arguments, err = l.addFile(arguments, "--ro-bind-data", path, "")
		if err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

// addFile gives bubblewrap a short text through a pipe.
func (l *Launch) addFile(arguments []string, option, path, text string) ([]string, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	arguments = append(arguments, option, fmt.Sprint(doorway.Descriptor+len(l.files)), path)
	l.files = append(l.files, reader)
	_, err = writer.WriteString(text)
	return arguments, errors.Join(err, writer.Close())
}

func within(path, folder string) bool {
	return folder != "" && (path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/"))
}

func isSystems(path string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return within(path, folder) })
}
