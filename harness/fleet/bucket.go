package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	_ "gocloud.dev/blob/s3blob" // For s3:// URLs.
)

func openBucket(ctx context.Context, address string) (bucket *blob.Bucket, err error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme != "s3" && (u.Scheme != "file" || u.Host != ""):
		return nil, fmt.Errorf("the bucket %q is neither s3://NAME[/PREFIX] nor file:///PATH; give one of those", address)
	case u.Scheme == "file":
		// A temporary file elsewhere could not be renamed onto a network drive.
		bucket, err = fileblob.OpenBucket(u.Path, &fileblob.Options{CreateDir: true, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	default:
		if prefix := strings.Trim(u.Path, "/"); prefix != "" {
			query := u.Query()
			query.Set("prefix", prefix+"/"+query.Get("prefix"))
			u.RawQuery = query.Encode()
		}
		// Otherwise the SDK prints a line for every object from a server that sends no checksums.
		if query := u.Query(); !query.Has("response_checksum_validation") {
			query.Set("response_checksum_validation", "when_required")
			u.RawQuery = query.Encode()
		}
		bucket, err = blob.OpenBucket(ctx, u.String())
	}
	if err == nil {
		var exists bool
		if exists, err = bucket.IsAccessible(ctx); err == nil && !exists {
			err = errors.New("it does not exist")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the bucket %s: %w; create it, and check the credentials", address, err)
	}
	return bucket, nil
}

// folder is the objects of a bucket under one prefix.
type folder struct {
	bucket *blob.Bucket
	prefix string
}

func runFolder(bucket *blob.Bucket, run string) folder { return folder{bucket, "runs/" + run + "/"} }

func (f folder) sub(name string) folder { return folder{f.bucket, f.prefix + name + "/"} }

func (f folder) batch(number int) folder { return f.sub(fmt.Sprintf("batches/%07d", number)) }

func (f folder) write(ctx context.Context, name string, data []byte) error {
	return f.bucket.WriteAll(ctx, f.prefix+name, data, &blob.WriterOptions{ContentType: "application/octet-stream"})
}

func (f folder) read(ctx context.Context, name string) ([]byte, error) {
	return f.bucket.ReadAll(ctx, f.prefix+name)
}

// send is write for what may not fit in memory.
func (f folder) send(ctx context.Context, name string, produce func(io.Writer) error) error {
	// Cancelling keeps a half-written object from appearing.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	object, err := f.bucket.NewWriter(ctx, f.prefix+name, &blob.WriterOptions{ContentType: "application/octet-stream"})
	if err != nil {
		return err
	}
	if err = produce(object); err != nil {
		cancel()
	}
	return cmp.Or(err, object.Close())
}

func (f folder) sendFile(ctx context.Context, name, path string) error {
	return f.send(ctx, name, func(object io.Writer) error { return copyFile(object, path) })
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, file)
	return cmp.Or(err, file.Close())
}

func (f folder) fetchFile(ctx context.Context, name, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(f.bucket.Download(ctx, f.prefix+name, file, nil), file.Close())
}

func (f folder) writeJSON(ctx context.Context, name string, value any) error {
	data, err := encode(value)
	if err != nil {
		return err
	}
	return f.write(ctx, name, data)
}

func (f folder) readJSON(ctx context.Context, name string, value any) error {
	data, err := f.read(ctx, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// encode leaves < and & alone: JSON inside a scenario or a case may reach a model as text.
func encode(value any) ([]byte, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return []byte(out.String()), err
}

// names lists the objects at any depth, but for those still being written to a file bucket.
func (f folder) names(ctx context.Context) (names []string, err error) {
	for list := f.bucket.List(&blob.ListOptions{Prefix: f.prefix}); ; {
		object, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			return names, nil
		}
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(object.Key, f.prefix); filepath.IsLocal(name) && !strings.HasSuffix(name, ".tmp") {
			names = append(names, name)
		}
	}
}

func (f folder) readAll(ctx context.Context) (map[string][]byte, error) {
	names, err := f.names(ctx)
	files := map[string][]byte{}
	for i := 0; i < len(names) && err == nil; i++ {
		files[names[i]], err = f.read(ctx, names[i])
	}
	return files, err
}
