package commands

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hookline/hookline/internal/terminal"
	"github.com/hookline/hookline/providers"
)

func (a *app) providersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "providers [NAME]",
		Short: "List the provider presets, or check one and print its file",
		Long: "List the provider presets: the built-in ones, and each NAME" + providers.PresetSuffix + " beside the config.\n" +
			"Given a name, it checks that preset's test vectors and examples, and prints its file.",
		Example: "  hookline providers\n  hookline providers mailgun > my_mail.preset.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				return a.printPreset(cmd.OutOrStdout(), args[0], asJSON)
			}
			return a.listPresets(cmd.OutOrStdout(), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// listPresets prints no headings, so that every line starts with a name.
func (a *app) listPresets(out io.Writer, asJSON bool) error {
	presets, err := providers.Presets(a.configPath)
	if err != nil {
		return err
	}
	summaries := make([]providers.Summary, len(presets))
	for i := range presets {
		summaries[i], err = presets[i].Summary()
		if err != nil {
			return err
		}
	}
	if asJSON {
		return terminal.JSON(out, summaries)
	}
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range summaries {
		about := "\t\t"
		if s.Deadline != "" {
			about = fmt.Sprintf("deadline: %s\tretries: %s\tchecked: %s %s", s.Deadline, s.RetriesFor, s.Checked, terminal.Line(s.File))
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\n", s.Name, terminal.Line(s.Title), strings.TrimRight(about, " "))
	}
	return columns.Flush()
}

func (a *app) printPreset(out io.Writer, name string, asJSON bool) error {
	preset := providers.Config{Provider: name}
	if err := preset.ReadBeside(a.configPath); err != nil {
		return err
	}
	summary, err := preset.Summary()
	if err != nil {
		return err
	}
	if err := preset.CheckPreset(); err != nil {
		return fmt.Errorf("preset %s: %w", name, err)
	}
	if asJSON {
		return terminal.JSON(out, summary)
	}
	if preset.PresetFile() == "" {
		return fmt.Errorf("%s is written in Go and has no file: docs/providers.md describes it", name)
	}
	_, err = io.WriteString(out, preset.PresetFile())
	return err
}
