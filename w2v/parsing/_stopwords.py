"""English function words, a part of speech to a paragraph. The list was written for w2v."""

_WORDS = """
a an the this that these those each every either neither some any no all both half another other
    others such same own much many more most few fewer less least several enough various
i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves
someone somebody something anyone anybody anything everyone everybody everything nobody none nothing
who whom whose which what when where why how whoever whichever whatever whenever wherever however
    whence whither whereas whereby wherein whereupon
be am is are was were been being have has had having do does did doing done can cannot could may
    might must shall should will would ought become becomes became becoming seem seems seemed
    seeming get go give make made put take
aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn ll re ve
about above across after against along among amongst around as at before behind below beneath beside
    besides between beyond by despite down during except for from in into of off on onto out over
    per regarding since through throughout to toward towards under until up upon via with within
    without
and or nor but so yet if unless because although though while whether than
not only just also too very quite rather really almost even still already again ever never always
    often sometimes usually once now then afterwards meanwhile here there somewhere anywhere
    everywhere nowhere elsewhere else thus hence therefore thereby therein thereafter hereby herein
    moreover furthermore further nevertheless otherwise instead indeed perhaps anyway anyhow somehow
    mostly namely together alone back well etc
one two three four five six seven eight nine ten first second third last next
"""

STOPWORDS = frozenset(_WORDS.split())
