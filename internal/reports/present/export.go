package present

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/queries"
)

// Export writes every table and view: for parquet as one file each in the folder
// at path, and for duckdb as the tables of a database at path. Nothing there is
// replaced until all of it has been written.
func Export(ctx context.Context, db *analysis.DB, format, path string) error {
	export, folder := exportParquet, path
	switch format {
	case "parquet":
	case "duckdb":
		export, folder = exportDuckDB, filepath.Dir(path)
	default:
		return fmt.Errorf("unknown format %q; use parquet or duckdb", format)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() != (format == "parquet") {
		return fmt.Errorf("%s is in the way: parquet is written to a folder and duckdb to a file; give another path", path)
	}
	return writeWhole(folder, func(scratch string) error { return export(ctx, db, filepath.Join(scratch, filepath.Base(path))) })
}

// writeWhole moves files into a folder once fill has written them all.
func writeWhole(folder string, fill func(scratch string) error) error {
	// DuckDB would read a relative path that starts with ~ or a scheme as something else.
	folder, err := filepath.Abs(folder)
	if err = cmp.Or(err, os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(folder, ".export-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := fill(scratch); err != nil {
		return err
	}
	files, err := os.ReadDir(scratch)
	for _, file := range files {
		err = cmp.Or(err, os.Rename(filepath.Join(scratch, file.Name()), filepath.Join(folder, file.Name())))
	}
	return err
}

func copyToParquet(ctx context.Context, db *analysis.DB, statement, path string) error {
	return execute(ctx, db, queries.CopyToParquet(statement, path))
}

func exportParquet(ctx context.Context, db *analysis.DB, path string) error {
	for _, entry := range analysis.Entries() {
		if err := copyToParquet(ctx, db, queries.All(entry.Name), filepath.Join(filepath.Dir(path), entry.Name+".parquet")); err != nil {
			return err
		}
	}
	return nil
}

func exportDuckDB(ctx context.Context, db *analysis.DB, path string) error {
	if err := execute(ctx, db, queries.AttachExport(path)); err != nil {
		return err
	}
	var err error
	for _, entry := range analysis.Entries() {
		err = execute(ctx, db, queries.ExportTable(entry.Name))
		if err == nil && entry.Definition != "" {
			err = execute(ctx, db, queries.DescribeExported(entry.Name, entry.Definition))
		}
		if err != nil {
			break
		}
	}
	return cmp.Or(err, execute(ctx, db, queries.DetachExport))
}

func queryParquet(ctx context.Context, out io.Writer, db *analysis.DB, query string) error {
	statement, err := lastStatement(ctx, db, query)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "forklab-parquet-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	path := filepath.Join(scratch, "result.parquet")
	if err := copyToParquet(ctx, db, statement, path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(out, file)
	return err
}
