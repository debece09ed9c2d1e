package fleet

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/testenv"
	"github.com/forklab/forklab/runs"
)

const workerVariable = "FORKLAB_TEST_WORKER"

// TestMain lets the test binary be a worker, so that workers are processes of the same build.
func TestMain(m *testing.M) {
	if args := strings.Fields(os.Getenv(workerVariable)); len(args) > 0 {
		fmt.Println(Fleet{Temporal: args[0], Bucket: args[1]}.Work(context.Background(), ".", 4))
		os.Exit(1)
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test-access", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "TEMPORAL_CONFIG_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}
	heartbeatTimeout = 10 * time.Second
	os.Exit(m.Run())
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// spawn starts a process, and returns how to kill it before the test ends.
func spawn(t testing.TB, env []string, program string, args ...string) (kill func()) {
	command := exec.Command(program, args...)
	command.Dir = t.TempDir()
	command.Env = append(append(os.Environ(), "TMPDIR="+t.TempDir()), env...)
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	kill = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	t.Cleanup(kill)
	return kill
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// cluster is a Temporal server on a database file, a bucket and a client's store.
type cluster struct {
	testing.TB
	Fleet
	dir, port    string
	killTemporal func()
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{TB: t, dir: t.TempDir(), port: freePort(t)}
	c.Fleet = Fleet{Temporal: "127.0.0.1:" + c.port, Bucket: "file://" + filepath.Join(c.dir, "bucket"), Lab: harness.Lab{Store: runs.Store{Dir: filepath.Join(c.dir, "store")}}}
	c.startTemporal()
	return c
}

func (c *cluster) startTemporal() {
	c.killTemporal = spawn(c, nil, testenv.Program(c, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", c.port,
		"--db-filename", filepath.Join(c.dir, "temporal.db"))
	eventually(c, "Temporal", func() bool {
		connection, err := c.connect(c.Context())
		if err == nil {
			connection.close()
		}
		return err == nil
	})
}

// useS3 moves the cluster's bucket to a SeaweedFS server.
func (c *cluster) useS3() {
	config := filepath.Join(c.dir, "s3.json")
	identity := `{"identities":[{"name":"test","credentials":[{"accessKey":"test-access","secretKey":"test-secret"}],"actions":["Admin"]}]}`
	if err := os.WriteFile(config, []byte(identity), 0o600); err != nil {
		c.Fatal(err)
	}
	port := freePort(c)
	args := []string{"server", "-s3", "-dir", c.TempDir(), "-ip", "127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB", "64",
		"-volume.max", "32", "-volume.minFreeSpace", "0", "-s3.config", config, "-s3.port.iceberg", "0", "-s3.port", port}
	for _, flag := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		args = append(args, "-"+flag, freePort(c))
	}
	weed := testenv.Program(c, "weed")
	spawn(c, nil, weed, args...)
	endpoint := "http://127.0.0.1:" + port
	c.Bucket = "s3://runs?region=us-east-1&use_path_style=true&endpoint=" + endpoint
	eventually(c, "the S3 server", func() bool {
		response, err := http.Get(endpoint)
		return err == nil && response.Body.Close() == nil
	})
	settings, err := awsconfig.LoadDefaultConfig(c.Context(), awsconfig.WithRegion("us-east-1"), awsconfig.WithBaseEndpoint(endpoint))
	if err != nil {
		c.Fatal(err)
	}
	eventually(c, "the bucket", func() bool {
		_, err := s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(c.Context(), &s3.CreateBucketInput{Bucket: new("runs")})
		return err == nil
	})
}

func (c *cluster) startWorker(env ...string) (kill func()) {
	return spawn(c, append(env, workerVariable+"="+c.Temporal+" "+c.Bucket), must(os.Executable()))
}
