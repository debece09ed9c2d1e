// Package periodic repeats an action in the background.
package periodic

import "time"

// Every calls action again and again until stop is called, which waits for it.
func Every(interval time.Duration, action func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				action()
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return func() {
		<-stopped
		ticker.Stop()
	}
}
