package dashboard_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"

	"github.com/picket/picket"
	"github.com/picket/picket/examples/picket/dashboard"
)

func ExampleNew() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	_ = exec.Command("git", "init", dir).Run()
	ws, err := picket.Open(ctx, dir)
	if err != nil {
		log.Print(err)
		return
	}
	defer ws.Close()
	actor, _ := ws.Identity.Current(ctx)

	board := dashboard.New(ws, actor, dashboard.Config{Base: "/picket"})
	mux := http.NewServeMux()
	mux.Handle("/picket/", board)

	login := board.Login() // This is the path to give the person.
	for _, path := range []string{"/picket/", login, login} {
		reply := httptest.NewRecorder()
		mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil))
		fmt.Println(reply.Code)
	}
	// Output:
	// 401
	// 200
	// 401
}
