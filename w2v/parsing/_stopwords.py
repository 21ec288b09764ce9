"""English function words, by part of speech. The list was written for w2v."""

_BY_PART_OF_SPEECH = {
    "determiners": """
        a an the this that these those each every either neither some any no all both half another
        other others such same own much many more most few fewer less least several enough various
    """,
    "personal pronouns": """
        i me my mine myself we us our ours ourselves you your yours yourself yourselves
        he him his himself she her hers herself it its itself they them their theirs themselves
    """,
    "indefinite pronouns": """
        someone somebody something anyone anybody anything everyone everybody everything
        nobody none nothing
    """,
    "question words": """
        who whom whose which what when where why how whoever whichever whatever whenever wherever
        however whence whither whereas whereby wherein whereupon
    """,
    "auxiliary and light verbs": """
        be am is are was were been being have has had having do does did doing done
        can cannot could may might must shall should will would ought
        become becomes became becoming seem seems seemed seeming get go give make made put take
    """,
    "contractions, once the apostrophe is a space": """
        aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn ll re ve
    """,
    "prepositions": """
        about above across after against along among amongst around as at before behind below
        beneath beside besides between beyond by despite down during except for from in into of off
        on onto out over per regarding since through throughout to toward towards under until up
        upon via with within without
    """,
    "conjunctions": "and or nor but so yet if unless because although though while whether than",
    "adverbs": """
        not only just also too very quite rather really almost even still already again ever never
        always often sometimes usually once now then afterwards meanwhile here there somewhere
        anywhere everywhere nowhere elsewhere else thus hence therefore thereby therein thereafter
        hereby herein moreover furthermore further nevertheless otherwise instead indeed perhaps
        anyway anyhow somehow mostly namely together alone back well etc
    """,
    "numbers": "one two three four five six seven eight nine ten first second third last next",
}

STOPWORDS = frozenset(" ".join(_BY_PART_OF_SPEECH.values()).split())
