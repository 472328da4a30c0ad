package middleware

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

// SkillToolName is the tool that [Skills] adds. A request with an Allow list must name it.
const SkillToolName = "read_skill"

const (
	skillsName               = "skills"
	skillFile                = "SKILL.md"
	maxSkills                = 100
	maxSkillListBytes        = 16 << 10
	maxSkillNameBytes        = 64
	maxSkillDescriptionBytes = 1024
	maxSkillFilesBytes       = 4 << 10
	maxSkillDepth            = 4
)

//go:embed skills.md
var skillsHeading string

var frontMatterPattern = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\z)`)

// SkillsOptions configures [Skills]. The zero value works.
type SkillsOptions struct {
	// Commit, if set, is read in place of the files.
	Commit string
}

// Skills offers a project's Agent Skills: the folders with a SKILL.md in .agents/skills, .claude/skills and
// .github/skills, of the workspace and of the folders above it in its repository. Their names and descriptions
// are added to the system prompt, and the read-only tool [SkillToolName] returns a skill's body or its other files.
//
// A skill is only text. Its scripts are not run, and allowed-tools and other settings in its front matter
// are ignored. One with disable-model-invocation is not offered. Without skills, or if the request does
// not allow the tool, requests are unchanged, as are those that a run had begun without this middleware.
func Skills(ws *workspace.Workspace, opts SkillsOptions) agent.Middleware {
	return func(ctx context.Context, s *agent.Session) error {
		if ws == nil {
			return invalid(skillsName, "it needs a workspace")
		}
		if !agent.Allowed(ctx, SkillToolName) || findTool(s, SkillToolName) != nil {
			return nil
		}
		set, err := readFirst(ctx, skillsName, func(ctx context.Context) (skillSet, error) {
			return inProject(ctx, ws, opts.Commit, func(p *project) (skillSet, error) {
				return p.skills(ctx, share(s, 20, maxSkillListBytes)), nil
			})
		})
		for _, problem := range set.Problems {
			warn(ctx, skillsName, "%s", problem)
		}
		if err != nil || len(set.Skills) == 0 {
			return err
		}
		addToSystem(s, strings.TrimSpace(skillsHeading)+"\n\n"+set.List)
		s.Tools = append(s.Tools, tool.New(tool.Spec{
			Name: SkillToolName, ReadOnly: true, Description: "Returns the instructions of one of the project's skills, or another of its files.",
		}, func(ctx context.Context, in skillArgs) (string, error) {
			at := slices.IndexFunc(set.Skills, func(one skill) bool { return strings.EqualFold(one.Name, strings.TrimSpace(in.Name)) })
			if at < 0 {
				return "", fmt.Errorf("%w: there is no skill %.80q; use a name from the list", tool.ErrArguments, in.Name)
			}
			return inProject(ctx, ws, opts.Commit, func(p *project) (string, error) { return p.readSkill(ctx, set.Skills[at], in) })
		}))
		return nil
	}
}

type skillArgs struct {
	Name   string `json:"name"`
	File   string `json:"file,omitempty" jsonschema:"a path in the skill's folder; default its instructions"`
	Offset int    `json:"offset,omitempty" jsonschema:"bytes to skip"`
}

type skill struct {
	Name        string `json:"name"`
	Dir         string `json:"dir"`
	description string
}

// A skillSet is journaled.
type skillSet struct {
	Skills []skill `json:"skills,omitempty"`
	// List is what the model is shown.
	List     string   `json:"list,omitempty"`
	Problems []string `json:"problems,omitempty"`
}

// skillFolders returns what may be skills, nearest first.
func (p *project) skillFolders(ctx context.Context) (folders, problems []string) {
	for _, dir := range upward(p.root) {
		for _, home := range []string{".agents/skills", ".claude/skills", ".github/skills"} {
			if home = path.Join(dir, home); p.permit(home) != nil {
				continue
			}
			resolved, err := p.locate(ctx, home)
			var names []string
			if err == nil {
				names, err = p.list(ctx, resolved, maxSkillDepth)
			}
			if err != nil && !absent(err) {
				problems = append(problems, leftOut(p.display(home), err))
			}
			for _, name := range names {
				if strings.EqualFold(path.Base(name), skillFile) {
					folders = append(folders, path.Dir(name))
				} else if path.Dir(name) == resolved { // It may be a link to a folder.
					folders = append(folders, name)
				}
			}
		}
	}
	return folders, problems
}

func (p *project) skills(ctx context.Context, room int) (set skillSet) {
	folders, problems := p.skillFolders(ctx)
	set.Problems = problems
	unread := 0
	for _, folder := range folders {
		if len(set.Skills)+len(set.Problems) >= maxSkills {
			unread++
			continue
		}
		_, content, err := p.spelled(ctx, path.Join(folder, skillFile))
		if err != nil {
			if !absent(err) {
				set.Problems = append(set.Problems, leftOut(p.display(folder), err))
			}
			continue
		}
		front, body := parseSkill(content)
		opening, _, _ := strings.Cut(body, "\n")
		one := skill{Name: clip.Start(phrase.OneLine(cmp.Or(front.Name, path.Base(folder))), maxSkillNameBytes), Dir: folder, description: phrase.OneLine(cmp.Or(front.Description, opening))}
		if !strings.EqualFold(front.UserOnly, "true") && !slices.ContainsFunc(set.Skills, func(other skill) bool { return strings.EqualFold(other.Name, one.Name) }) {
			set.Skills = append(set.Skills, one)
		}
	}
	set.describe(room, unread)
	return set
}

// describe writes the list, with descriptions as long as the room allows.
func (s *skillSet) describe(room, unread int) {
	for limit := maxSkillDescriptionBytes; ; limit = limit * 3 / 4 {
		var lines []string
		cut := 0
		for _, one := range s.Skills {
			if lines = append(lines, "- "+one.Name+": "+clip.Short(one.description, limit)); len(one.description) > limit {
				cut++
			}
		}
		if s.List = strings.Join(lines, "\n"); len(s.List) > room && limit > 0 {
			continue
		}
		if cut > 0 {
			s.note(fmt.Sprintf("the descriptions of %s were cut at %d bytes", phrase.Count(cut, "skill"), limit))
		}
		if unread > 0 {
			s.note(fmt.Sprintf("skills past the first %d were left out", maxSkills))
		}
		return
	}
}

func (s *skillSet) note(problem string) {
	s.Problems, s.List = append(s.Problems, problem), s.List+"\n["+problem+"]"
}

type frontMatter struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	UserOnly    string `yaml:"disable-model-invocation"`
}

func parseSkill(content string) (front frontMatter, body string) {
	match := frontMatterPattern.FindStringSubmatch(content)
	if match == nil {
		return front, strings.TrimSpace(content)
	}
	if yaml.Unmarshal([]byte(match[1]), &front) != nil {
		// Many a description has a colon and no quotes, which other agents accept.
		fields := map[string]*string{"name": &front.Name, "description": &front.Description, "disable-model-invocation": &front.UserOnly}
		for line := range strings.Lines(match[1]) {
			if key, value, _ := strings.Cut(line, ":"); fields[key] != nil {
				*fields[key] = strings.Trim(value, " \t\n\"'>|")
			}
		}
	}
	return front, strings.TrimSpace(content[len(match[0]):])
}

func (p *project) readSkill(ctx context.Context, one skill, in skillArgs) (string, error) {
	if in.File != "" && !strings.EqualFold(in.File, skillFile) {
		if !filepath.IsLocal(in.File) {
			return "", fmt.Errorf("%w: %q is not in the skill's folder", tool.ErrArguments, in.File)
		}
		_, content, err := p.text(ctx, path.Join(one.Dir, filepath.ToSlash(in.File)))
		if err != nil {
			return "", fmt.Errorf("%s: %w", in.File, err)
		}
		return pageOf(ctx, content, in.Offset)
	}
	_, content, err := p.spelled(ctx, path.Join(one.Dir, skillFile))
	if err != nil {
		return "", err
	}
	dir, err := p.locate(ctx, one.Dir)
	if err != nil {
		return "", err
	}
	names, err := p.list(ctx, dir, maxSkillDepth)
	if err != nil {
		return "", err
	}
	var others []string
	for _, name := range names {
		if file := strings.TrimPrefix(name, dir+"/"); !strings.EqualFold(file, skillFile) && p.permit(name) == nil {
			others = append(others, file)
		}
	}
	_, body := parseSkill(content)
	if len(others) > 0 {
		body += fmt.Sprintf("\n\nThe skill's other files, in %q:\n%s", p.display(dir), clip.Noted(strings.Join(others, "\n"), maxSkillFilesBytes))
	}
	return pageOf(ctx, body, in.Offset)
}

// pageOf returns as much from offset on as a result may hold.
func pageOf(ctx context.Context, content string, offset int) (string, error) {
	const noteBytes = 100
	if offset < 0 || offset > len(content) {
		return "", fmt.Errorf("%w: the offset must be from 0 to %d", tool.ErrArguments, len(content))
	}
	offset = len(clip.Start(content, offset))
	page := clip.Start(content[offset:], max(noteBytes, tool.ResultLimit(ctx)-noteBytes))
	if end := offset + len(page); end < len(content) {
		page += fmt.Sprintf("\n[Cut at byte %d of %d. Give that as the offset to read on.]", end, len(content))
	}
	return cmp.Or(page, "[Empty.]"), nil
}
