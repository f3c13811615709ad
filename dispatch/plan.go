package dispatch

import (
	"errors"
	"slices"
	"strconv"

	"github.com/picket/picket/internal/yamlfile"
)

// ParsePlan reads a YAML file whose key "tasks" lists them, for [Dispatcher.AddPlan].
// Each needs an ID, by which the plan can be loaded again. A mistake is named by its line.
func ParsePlan(name string, data []byte) ([]Task, error) {
	var plan struct {
		Tasks []Task `yaml:"tasks"`
	}
	file, err := yamlfile.Decode(name, data, &plan)
	if err != nil {
		return nil, err
	}
	if len(plan.Tasks) == 0 {
		return nil, file.Errorf(nil, "the plan has no tasks; list them under `tasks:`")
	}
	seen := map[string]bool{}
	for i, t := range plan.Tasks {
		at := []string{"tasks", strconv.Itoa(i)}
		if wrong := (*PolicyError)(nil); errors.As(t.tidy(), &wrong) {
			return nil, file.Errorf(append(at, wrong.Keys...), "%v", wrong)
		}
		if t.ID == "" || seen[t.ID] {
			return nil, file.Errorf(at, "the task %q needs an id of its own", t.Title)
		}
		seen[t.ID] = true
	}
	return plan.Tasks, checkOrder(plan.Tasks)
}

// checkOrder refuses a cycle. Tasks on record cannot be in one, since they never come after new ones.
func checkOrder(plan []Task) error {
	after := map[string][]string{}
	for _, t := range plan {
		if _, twice := after[t.ID]; twice && t.ID != "" {
			return mistake("id", "two tasks have the ID %s", t.ID)
		}
		after[t.ID] = t.After
	}
	delete(after, "")
	var path []string
	onPath := map[string]bool{}
	var visit func(id string) error
	visit = func(id string) error {
		if onPath[id] {
			return &CycleError{path[slices.Index(path, id):]}
		}
		path, onPath[id] = append(path, id), true
		for _, needed := range after[id] {
			if err := visit(needed); err != nil {
				return err
			}
		}
		path, onPath[id], after[id] = path[:len(path)-1], false, nil
		return nil
	}
	for _, t := range plan {
		if err := visit(t.ID); err != nil {
			return err
		}
	}
	return nil
}
