package toolbox

import "context"

type saverKey struct{}

// WithSaver is for a journal on a disk that may not outlive the process. save must
// put it somewhere safe, and is called between noting a use and sending it.
func WithSaver(ctx context.Context, save func() error) context.Context {
	return context.WithValue(ctx, saverKey{}, save)
}

// SaveJournal calls the saver that ctx carries, if it has one.
func SaveJournal(ctx context.Context) error {
	if save, ok := ctx.Value(saverKey{}).(func() error); ok {
		return save()
	}
	return nil
}
