package explain

import "regexp"

const invention = `\b(?:(?:you|one|we|I)(?: can| could| would| might| should|'d) (?:also )?(?:add|write|define|introduce|implement)|your own|hypothetical)\b|` +
	`^\W*(?:add|write|define|introduce|implement)\b`

// These are the words by which an answer says whose code, text or name follows. They are English: in an
// answer in another language, only citations and the shape of a name tell.
var (
	// invents leaves no doubt that what follows is not in the repository, and inventsName that the next name is not.
	invents     = regexp.MustCompile(`(?i)` + invention + `|^\W*(?:an? )?(?:usage )?examples?(?: usage| \d)?\W*$`)
	inventsName = regexp.MustCompile(`(?i)(?:` + invention + ")(?: (?:an?|new|method|function|helper|field|type|class|called|named|such as|like))* \\**(?:`~*`(?:,| or| and) )*$")
	// proposes introduces what the reader might write, or might use of the repository.
	proposes = regexp.MustCompile(`(?i)\b(?:(?:you|one|we|I)(?: can| could| would| might| may| should| must|'d| need to| have to) (?:\w+ly |also |then |just |instead )?` +
		`(?:add|write|use|call|define|change|replace|wrap|pass|set|do|create|make|introduce|implement|need|try|register|build|keep|return)|` +
		`your own|suppose|imagine|hypothetical\w*|my own|workaround|to fix|a fix|pseudo-?code)\b|` +
		`^\W*(?:add|write|define|change|replace|wrap|create|introduce|implement) |^\W*(?:example|usage)s?\b[^.]*$`)
	// rewords introduces code that the answer admits is not the file's to the letter.
	rewords = regexp.MustCompile(`(?i)\b(?:simplified|paraphras\w+|equivalent to|roughly|in effect|effectively|conceptually|would (?:be|become|look))\b`)
	// illustrates may introduce the repository's code as well as the answer's own.
	illustrates = regexp.MustCompile(`(?i)\b(?:examples?|for instance|such as|like|say|usage|try|given|instead|outputs?|prints?|results?|gives|yields|produces|returns|becomes)\b|\be\.g\.`)
	// offers introduces a block as the answer's own, where no file is named.
	offers = regexp.MustCompile(`(?i)\b(?:examples?|for instance|such as|like|usage|use|try|consider|given|instead|minimal|reproduce|your?)\b|\be\.g\.|^\W*(?:to|with|say) `)
	// instance directly precedes a made-up value or name.
	instance = regexp.MustCompile("(?i)(?:\\b(?:for example|for instance|such as|like|say|your|your own)|\\be\\.g\\.),? (?:an? |the )?(?:`~*`(?:,| or| and|, or|, and) )*$")
	// quotes introduces the repository's words, and attributes also its messages.
	quotes     = regexp.MustCompile(`(?i)\b(?:says?|reads|states?|comments?|docs?|docstring|documentation|readme|changelog)\b`)
	attributes = regexp.MustCompile(`(?i)\b(?:says?|said|reads|states?|notes?|writes|explains|warns|puts it|quotes?|according to|comments?|docs?|docstring|` +
		`javadoc|documented|documentation|readme|changelog|message|error|exception|panics?|raises?|throws?|logs?|prints?)\b`)
	// denies precedes, and denied follows, a name that the answer says is not there.
	denies = regexp.MustCompile("(?i)\\b(?:no|(?:not|n't|never|cannot) (?:have|define|find|contain|provide|offer|export|expose|use|call|implement|exist as)|not|nor|neither|lacks?|" +
		"unlike|rather than|instead of|nothing (?:called|named|like))(?: (?:an?|any|the|such|separate|public|explicit|built-in|method|function|field|option|type|class|called|named))* \\**(?:`~*`(?:,| or| nor|, or|/) ?)*$")
	notFound = regexp.MustCompile("(?i)^\\**(?:(?:,| or| and) `~*`)*,? (?:(?:and|but) )?(?:found|finds|returned|returns|gave) (?:nothing|none|no (?:match|result|hit))")
	denied   = regexp.MustCompile(`(?i)^\**(?: \w+)? (?:(?:does|do)(?: not|n't) (?:exist|occur|appear)|(?:is|are|was)(?: not|n't) (?:defined|found|present|needed|in|part)|(?:was|were|has been) (?:removed|renamed))\b`)
	// searched precedes a name that notFound may follow.
	searched = regexp.MustCompile(`(?i)\b(?:search|look|grep)\w* (?:\w+ ){0,3}for `)
	// owner precedes a name with whose it is. An article, or a pronoun, shows that it is no project.
	owner = regexp.MustCompile(`(?i)(\b(?:the|an?|this|that|each|every|its|our) (?:\S+ )?)?\b(?:(it|that|t?here|what|let)|(\w[\w/.-]*))['’]s \**$`)
	// saysStandard says that a file is not the repository's.
	saysStandard = regexp.MustCompile(`(?i)\b(?:standard library|stdlib|GOROOT)\b`)
	// kindBefore and kindAfter say that a plain word is a name: "the method `close`", "the `close` method".
	kindBefore = regexp.MustCompile(`(?i)\b(?:method|function|helper|field|class|struct|trait|interface|constant|macro|sentinel|attribute|calls) \**$`)
	kindAfter  = regexp.MustCompile(`(?i)^\** (?:method|function|helper|field|class|struct|trait|interface|constant|macro|sentinel|attribute)\b`)
)
