// Package anthropic is a [model.Model] on Anthropic's Go SDK.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/picket/picket/wiki/model"
)

// New returns the model with this name. The SDK reads ANTHROPIC_API_KEY and
// ANTHROPIC_BASE_URL unless options say otherwise. Retrying is left to [model.Retry].
func New(name string, options ...option.RequestOption) model.Model {
	client := sdk.NewClient(append([]option.RequestOption{option.WithMaxRetries(0), option.WithRequestTimeout(10 * time.Minute)}, options...)...)
	return model.Func(func(ctx context.Context, req model.Request) (model.Response, error) {
		m, err := client.Messages.New(ctx, params(name, req))
		if failure, ok := errors.AsType[*sdk.Error](err); ok {
			return model.Response{}, model.HTTPError(failure.Response, err)
		} else if err != nil {
			return model.Response{}, model.HTTPError(nil, err)
		}
		return response(m), nil
	})
}

// A thought is one block of a model's thinking, which the API checks by its signature.
type thought struct {
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Redacted  string `json:"redacted,omitempty"`
}

func params(name string, req model.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{Model: name, MaxTokens: int64(cmp.Or(req.MaxTokens, model.DefaultMaxTokens))}
	if req.System != "" {
		p.System = []sdk.TextBlockParam{{Text: req.System}}
	}
	for _, t := range req.Tools {
		if t.Parameters == nil {
			t.Parameters = map[string]any{}
		}
		tool := sdk.ToolUnionParamOfTool(sdk.ToolInputSchemaParam{Properties: t.Parameters}, t.Name)
		tool.OfTool.Description = sdk.String(t.Description)
		p.Tools = append(p.Tools, tool)
	}
	for _, m := range req.Messages {
		var blocks []sdk.ContentBlockParamUnion
		var thoughts []thought
		_ = json.Unmarshal(m.Thinking, &thoughts) // Another back end's is of no use here.
		for _, t := range thoughts {
			if t.Redacted != "" {
				blocks = append(blocks, sdk.NewRedactedThinkingBlock(t.Redacted))
			} else {
				blocks = append(blocks, sdk.NewThinkingBlock(t.Signature, t.Text))
			}
		}
		for _, r := range m.Results {
			blocks = append(blocks, sdk.NewToolResultBlock(r.ID, r.Text, r.Failed))
		}
		if m.Text != "" {
			blocks = append(blocks, sdk.NewTextBlock(m.Text))
		}
		for _, c := range m.Calls {
			blocks = append(blocks, sdk.NewToolUseBlock(c.ID, json.RawMessage(cmp.Or(string(c.Input), "{}")), c.Name))
		}
		if m.Assistant {
			p.Messages = append(p.Messages, sdk.NewAssistantMessage(blocks...))
		} else {
			p.Messages = append(p.Messages, sdk.NewUserMessage(blocks...))
		}
	}
	return p
}

func response(m *sdk.Message) model.Response {
	resp := model.Response{
		Model:   m.Model,
		Refused: m.StopReason == sdk.StopReasonRefusal,
		CutOff:  m.StopReason == sdk.StopReasonMaxTokens || m.StopReason == sdk.StopReasonModelContextWindowExceeded,
		Usage:   model.Usage{Input: int(m.Usage.InputTokens + m.Usage.CacheReadInputTokens + m.Usage.CacheCreationInputTokens), Output: int(m.Usage.OutputTokens)},
	}
	var thoughts []thought
	for _, block := range m.Content {
		switch block.Type {
		case "thinking", "redacted_thinking":
			thoughts = append(thoughts, thought{block.Thinking, block.Signature, block.Data})
			resp.Thinking, _ = json.Marshal(thoughts)
		case "text":
			resp.Text += block.Text
		case "tool_use":
			resp.Calls = append(resp.Calls, model.Call{ID: block.ID, Name: block.Name, Input: block.Input})
		}
	}
	return resp
}
