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

// scratch opens a new repository, and returns a function that removes it.
func scratch() (*picket.Workspace, func()) {
	dir, _ := os.MkdirTemp("", "dashboard")
	if out, err := exec.Command("git", "init", dir).CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	ws, err := picket.Open(context.Background(), dir)
	if err != nil {
		log.Fatal(err)
	}
	return ws, func() { ws.Close(); os.RemoveAll(dir) }
}

func ExampleNew() {
	ws, remove := scratch()
	defer remove()
	actor, _ := ws.Identity.Current(context.Background())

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
