package rundata

import "bytes"

// NewLog returns a recording in memory of one fork, whose calls are the given lines.
func NewLog(name, calls string, fork *Fork) (*Log, error) {
	var data bytes.Buffer
	encoder := newEncoder(&data)
	if err := encoder.Encode(Header{Format: recordingFormat, Version: logVersion}); err != nil {
		return nil, err
	}
	data.WriteString(calls)
	if err := encoder.Encode(forkLine{fork}); err != nil {
		return nil, err
	}
	return indexLog(name, bytes.NewReader(data.Bytes()), recordingFormat)
}
