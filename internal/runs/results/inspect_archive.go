package results

import (
	"archive/zip"
	"bytes"
	"math"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/textfile"
)

// maxPacking is how many times its size a log may hold. It is high because transcripts repeat their messages.
const maxPacking = 500

func (r *reader) readInspectArchive() error {
	source, info, err := textfile.Open(r.path, math.MaxInt64)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	size := info.Size()
	archive, err := zip.NewReader(source, size)
	if err != nil {
		return textfile.Damaged(r.path, err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	entries, err := r.inspectEntries(archive.File, size)
	if err != nil {
		return err
	}
	log := newInspectLog(r)
	var header gjson.Result
	kept := int64(0)
	for _, file := range entries {
		value, err := readEntry(file)
		switch {
		case err != nil:
			return textfile.Damaged(r.path, file.Name+": "+err.Error())
		case strings.HasPrefix(file.Name, "samples/"):
			kept += log.add(value).size()
		// A log that is still being written has only the journal's header.
		case file.Name == "header.json" || !header.Exists():
			header = value
		}
		if limit := textfile.UnpackLimit(size); kept > limit {
			return textfile.TooLargeUnpacked(r.path, limit)
		}
	}
	return log.finish(header)
}

// inspectEntries picks the entries to read, and refuses them by their stated sizes, which the zip reader enforces.
func (r *reader) inspectEntries(all []*zip.File, size int64) (entries []*zip.File, err error) {
	limit := max(maxPacking*size, textfile.MaxTable)
	left := limit
	maxEntry := textfile.UnpackLimit(size)
	for _, file := range all {
		isRead := file.Name == "header.json" || file.Name == "_journal/start.json" || strings.HasPrefix(file.Name, "samples/")
		if !isRead || file.FileInfo().IsDir() {
			continue
		}
		if file.UncompressedSize64 > uint64(maxEntry) {
			return nil, textfile.TooLargeUnpacked(r.path+": "+file.Name, maxEntry)
		}
		left -= int64(file.UncompressedSize64)
		if left < 0 {
			return nil, textfile.TooLargeUnpacked(r.path, limit)
		}
		entries = append(entries, file)
	}
	return entries, nil
}

func readEntry(file *zip.File) (gjson.Result, error) {
	entry, err := file.Open()
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = entry.Close() }()
	data := bytes.NewBuffer(make([]byte, 0, file.UncompressedSize64+bytes.MinRead))
	_, err = data.ReadFrom(entry)
	return gjson.ParseBytes(replaceConstants(data.Bytes())), err
}
