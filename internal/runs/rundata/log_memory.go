package rundata

import "bytes"

// NewLog returns a recording in memory of some lines of calls, and of their fork if there is one.
func NewLog(name, calls string, fork *Fork) (*Log, error) {
	var data bytes.Buffer
	encoder := newEncoder(&data)
	if err := encoder.Encode(Header{Format: recordingFormat, Version: logVersion}); err != nil {
		return nil, err
	}
	data.WriteString(calls)
	if fork != nil {
		if err := encoder.Encode(forkLine{fork}); err != nil {
			return nil, err
		}
	}
	return indexLog(name, bytes.NewReader(data.Bytes()), recordingFormat, false)
}
