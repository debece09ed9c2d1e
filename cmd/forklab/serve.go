package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/server"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "open the lab in a browser, and serve its HTTP API", ArgsUsage: "[DIR]",
		Description: "It runs only scenarios under DIR, by default the working folder. FORKLAB_TOKEN sets the token.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:7878", Usage: "listen on `ADDR`; port 0 takes a free one"},
			&cli.StringSliceFlag{Name: "allow-host", Usage: "also answer to the host `NAME`; may be repeated"},
			&cli.BoolFlag{Name: "answer-query", Hidden: true},
		},
		Action: func(c *cli.Context) error {
			if c.Bool("answer-query") {
				return server.AnswerQuery(c.Context, os.Stdin, os.Stdout)
			}
			if err := wantArgs(c, 0, 1); err != nil {
				return err
			}
			return serve(c)
		},
	}
}

func serve(c *cli.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.String("listen"))
	if err != nil {
		return fmt.Errorf("%w; give --listen another HOST:PORT, such as 127.0.0.1:0", err)
	}
	defer func() { _ = listener.Close() }()
	address := listener.Addr().(*net.TCPAddr)
	named, _, _ := net.SplitHostPort(c.String("listen"))
	given := strings.TrimSpace(os.Getenv("FORKLAB_TOKEN"))
	config := server.Config{
		Lab: lab(c), Root: cmp.Or(c.Args().First(), "."), Token: cmp.Or(given, rand.Text()),
		Hosts: append(c.StringSlice("allow-host"), named, address.IP.String()), QueryCommand: []string{self, "serve", "--answer-query"},
	}
	// The commands of minds and scorers inherit the environment.
	if err := os.Unsetenv("FORKLAB_TOKEN"); err != nil {
		return err
	}
	handler, err := server.New(c.Context, config)
	if err != nil {
		return err
	}
	defer handler.Close()

	link := url.URL{Scheme: "http", Host: address.String(), Path: "/", Fragment: "token=" + config.Token}
	if address.IP.IsUnspecified() {
		link.Host = net.JoinHostPort("localhost", strconv.Itoa(address.Port))
	}
	if !address.IP.IsLoopback() {
		notef("warning: other machines can reach this address, and the connection is not encrypted; prefer an SSH tunnel")
	}
	advice := "Open this link, which holds the token"
	if given != "" {
		link.Fragment, advice = "", "Open this link and enter the value of FORKLAB_TOKEN"
	}
	notef("Serving %s. %s; Ctrl-C stops the server.", handler.Root, advice)
	fmt.Println(link.String())

	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return c.Context },
	}
	closed := make(chan error, 1)
	context.AfterFunc(c.Context, func() {
		// Requests have been cancelled, and get a moment to clean up.
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = web.Shutdown(ctx)
		closed <- web.Close()
	})
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-closed
}
