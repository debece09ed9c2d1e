package textfile

import (
	"bytes"
	"io"
	"os"
)

// A Kind is what a file is, in the words of a message.
type Kind string

// The kinds that some reader takes.
const (
	Gzip    Kind = "a gzip file"
	Zstd    Kind = "a Zstandard file"
	Zip     Kind = "a zip archive"
	Parquet Kind = "a Parquet file"
	Arrow   Kind = "an Arrow file"
)

// LFSPointer is what a clone without Git LFS has in place of a large file.
const LFSPointer Kind = "a Git LFS pointer"

var signatures = []struct {
	start string
	kind  Kind
}{
	{"\x1f\x8b", Gzip},
	{"\x28\xb5\x2f\xfd", Zstd},
	{"\x50\x2a\x4d\x18", Zstd}, // The skippable frame that pzstd starts with.
	{"PK\x03\x04", Zip},
	{"PAR1\x15", Parquet},
	{"ARROW1\x00", Arrow},
	{"\xff\xff\xff\xff", Arrow},
	{"version https://git-lfs", LFSPointer},
	{"\xd0\xcf\x11\xe0", "an old or password-protected Office file"},
	{"SQLite format 3\x00", "a SQLite database"},
	{"%PDF-", "a PDF"},
	{"\x89PNG", "a PNG image"},
	{"\xff\xd8\xff", "a JPEG image"},
	{"\x89HDF", "an HDF5 file"},
	{"\x93NUMPY", "a NumPy array"},
	{"\x80\x04\x95", "a Python pickle"},
	{"\x80\x05\x95", "a Python pickle"},
	{"Obj\x01", "an Avro file"},
	{"BZh91AY", "a bzip2 file"},
	{"\xfd7zXZ", "an xz file"},
	{"7z\xbc\xaf", "a 7-Zip archive"},
	{"<!DOCTYPE html", "a web page"},
	{"<!doctype html", "a web page"},
}

// KindOf names a file by its first bytes. It gives "" for text, and for what it does not know.
func KindOf(start []byte) Kind {
	for _, s := range signatures {
		if bytes.HasPrefix(start, []byte(s.start)) {
			return s.kind
		}
	}
	const tarMagicAt = 257
	if len(start) > tarMagicAt && bytes.HasPrefix(start[tarMagicAt:], []byte("ustar")) && start[tarMagicAt-1] == 0 {
		return "a tar archive"
	}
	return ""
}

// KindOfFile is KindOf for an open file, whose position it leaves alone.
func KindOfFile(file *os.File) Kind {
	start, _ := io.ReadAll(io.NewSectionReader(file, 0, 512))
	return KindOf(start)
}
