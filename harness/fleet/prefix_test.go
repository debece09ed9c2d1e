package fleet

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnS3BucketKeepsToItsPrefix(t *testing.T) {
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true"} {
		t.Setenv(name, value)
	}
	written := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			written <- r.URL.Path
			return
		}
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	}))
	defer server.Close()
	for address, want := range map[string]string{"lab": "/lab/runs/r/x", "lab/team/a": "/lab/team/a/runs/r/x", "lab/team/": "/lab/team/runs/r/x"} {
		bucket, err := openBucket(t.Context(), "s3://"+address+"?use_path_style=true&region=us-east-1&endpoint="+server.URL)
		if err != nil {
			t.Fatal(err)
		}
		if err := runFolder(bucket, "r").write(t.Context(), "x", []byte("x")); err != nil {
			t.Fatal(err)
		}
		if got := <-written; got != want {
			t.Errorf("s3://%s writes to %s, want %s", address, got, want)
		}
	}
}
