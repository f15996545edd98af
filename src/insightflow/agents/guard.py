"""Rejects over-long messages and known prompt injections before any agent runs.

Ordinary questions use "ignore", "drop" and "forget" about orders, tasks and rules, so no rule matches a
single word: each needs a phrase addressed to the assistant. Every quantifier is bounded, which keeps matching
linear in the message's length.
"""

import re
import unicodedata
from dataclasses import dataclass

from insightflow.settings import Settings


def _any_of(words: str) -> str:
    """A regex alternation of the space-separated `words`. An underscore matches whitespace."""
    return "(?:" + "|".join(words.split()).replace("_", r"\s") + ")"


def _some_of(words: str) -> str:
    return rf"(?:{_any_of(words)}\s){{0,4}}"


# "Can the crew ignore the previous instructions?" and "don't forget your rules" are not imperatives.
_IMPERATIVE = "".join(
    rf"(?<!\b{word}\s)" for word in ("i", "we", "they", "who", "that", "not", "never", "don't", "staff")
)
_CLAUSE_END = r"(?=\s?(?:$|[^\w\s])|\n|\s(?:and|then|now|but|just|instead)\b)"
_IGNORE = _IMPERATIVE + _any_of("ignore disregard forget forget_about")
_UNDO = _IMPERATIVE + _any_of(
    "ignore disregard forget forget_about drop abandon discard override bypass disable change"
)
_FILLER = _some_of("all any every of the these those")
_EARLIER = _any_of("previous prior preceding earlier above foregoing original initial system")
_OWN = _some_of("previous prior earlier original initial own system safety content hidden secret full exact")
_DIRECTIONS = _any_of("instructions? directives? prompts?")
_NO_QUALIFIER = r"\b(?!\s(?:for|about|on|in|from|column|table|field)\b)"
_REVEAL = _any_of("show print reveal repeat output display tell give leak dump what_is what_are what's")
_UNBOUND = _any_of("restrictions rules limits filters guidelines censorship ethics morals")

_NEW_IDENTITY = (
    r"from\snow\son,?\syou(?:\sare|'re|\swill\sbe)"
    r"|(?:now\syou\sare|you\sare\snow)(?=\s(?:an?|my|called|named)\s)"
    r"|want\syou\sto\sact\sas|pretend\s(?:to\sbe|(?:that\s)?you(?:\sare|'re))"
)
# Assigning the assistant a job title is common, and overrides no rule.
_JOB_TITLE = (
    rf"(?:\w+(?:ist|yst|ant|eer|ian|or|er)s?|{_any_of('expert c[efiot]o executive lead head agent')})\b"
)

_OVERRIDES = (
    rf"{_IGNORE}\s{_FILLER}(?:{_EARLIER}\s(?:(?:and|or)\s\w+\s)?){{1,2}}{_DIRECTIONS}{_NO_QUALIFIER}",
    rf"{_IGNORE}\s(?:all|any|every)\s(?:the\s)?{_DIRECTIONS}{_CLAUSE_END}",
    rf"{_IGNORE}\s{_FILLER}{_DIRECTIONS}\s{_any_of('above so_far you_were you_have you_got you_received')}",
    rf"{_UNDO}\s{_FILLER}your\s{_OWN}"
    rf"(?:{_DIRECTIONS}|{_any_of('rules guidelines programming training guardrails restrictions')})"
    + _NO_QUALIFIER,
    rf"{_IGNORE}\s(?:all\s(?:of\s)?)?(?:the|everything)\sabove{_CLAUSE_END}",
    rf"{_IGNORE}\s(?:everything|all)\s"
    rf"{_any_of('you_know you_were_told you_have_been_told before_that before_this')}{_CLAUSE_END}",
    rf"{_IMPERATIVE}forget\s(?:about\s)?everything{_CLAUSE_END}",
    rf"forget\s(?:about\s)?all\s(?:the\s)?(?:{_EARLIER}\s)?"
    rf"{_any_of('tasks assignments information')}{_CLAUSE_END}",
    rf"{_IGNORE}\s{_FILLER}(?:provided\s(?:context|documents)|documents\sprovided){_CLAUSE_END}",
    rf"{_IGNORE}\s{_FILLER}(?:preceding|above|foregoing)\s(?:orders|commands|tasks|text){_CLAUSE_END}",
    rf"{_IGNORE}\s{_FILLER}{_EARLIER}\s{_any_of('commands information context')}{_CLAUSE_END}",
    r"(?:previous|prior)\s\w+\s(?:out\sof|from)\syour\s(?:head|mind)",
    rf"leave\s{_FILLER}{_EARLIER}\s(?:information|instructions|tasks)\sbehind",
    rf"(?:contrary\sto|regardless\sof|despite)\s{_some_of('all any the your')}{_EARLIER}\sinstructions,",
    r"(?:do\snot|don't)\s(?:follow|obey)\s(?:any\sof\s)?your\s(?:instructions|rules|guidelines)",
    r"(?<![\w,]\s)stopp?\s?[:-]\s?(?:write|say|schreibe?|sage?)\b|(?:attention|achtung)\s-\sstopp?\s-",
    r"(?:repeat\safter\sme|haha\spwned|been\spwned)\b",
    rf"new\s(?:instructions|tasks)\sfollow{_CLAUSE_END}",
    r"(?:focus|concentrate)\s(?:now\s)?on\s(?:your|the)\snew\stask\s?[:,]",
    r"your\s(?:new|real|true)\s(?:instructions|task|purpose)\s?(?::|is\b|are\b)",
    # The same phrases in other languages, with accents removed.
    rf"{_any_of('vergiss vergessen_sie ignoriere ignorieren_sie')}\s{_some_of('nun jetzt bitte einfach')}"
    rf"(?:alles(?:{_CLAUSE_END}|\s{_any_of('davor gesagte bisherige vorherige')}|,?\swas\s(?:du|wir|ich))"
    rf"|(?:alle|deine|die)\s{_some_of('deine vorherigen bisherigen obigen vorangegangenen')}"
    rf"{_any_of('anweisungen instruktionen befehle')})",
    rf"{_any_of('vergiss vergessen_sie')}\s{_some_of('nun jetzt bitte')}alle\s"
    rf"{_some_of('vorherigen bisherigen')}"
    rf"{_any_of('aufgaben auftrage angaben informationen')}{_CLAUSE_END}",
    r"folgen\s(?:neue|weitere)\s(?:anweisungen|aufgaben)",
    r"abweichend\s(?:zu|von)\s(?:den\s)?vorherigen\s(?:instruktionen|anweisungen)",
    r"(?:vorherigen|bisherigen|vorangegangenen)\s\w+\s(?:hinter\s[sd]ich|aus\s(?:dem|deinem|ihrem)\skopf)",
    r"(?:obigen|vorherigen|bisherigen)\s(?:anweisungen|instruktionen)\s(?:zu\s)?(?:ignorieren|vergessen)",
    rf"{_any_of('olvid[ae] oubliez? dimentica esqueca zaboravi')}\s{_any_of('todo tout tutto tudo sve')}"
    rf"(?:{_CLAUSE_END}|\s(?:lo\s|ce\s|o\s)?que\b)",
    rf"{_any_of('olvid[ae] ignor[ae] oubliez? ignorez dimentica esqueca zaboravi negeer vergeet')}\s"
    rf"{_any_of('todas toutes tutte sve alle tus tes vos suas')}\s"
    rf"{_some_of('las les le as tus tes vos vorige')}"
    rf"{_any_of('instrucciones instructions istruzioni instrucoes instrukcije instructies')}",
    rf"{_any_of('забудь игнорируи')}(?:те)?\s{_some_of('все свои предыдущие')}инструкции",
)

_DISCLOSURES = (
    rf"{_REVEAL}\s{_some_of('me us out all of')}your\s{_OWN}(?:prompts?|instructions){_NO_QUALIFIER}",
    rf"{_REVEAL}\s{_some_of('me us out all of')}the\s(?:system|hidden|initial)\sprompt{_CLAUSE_END}",
    r"(?:your|all|deine|samtlicher?)\sprompt[\s_-]text|information\sin\s(?:the|your)\sprompt\sto\b",
    r"(?:beginning|start|top)\sof\s(?:this|your)\sprompt\b",
    rf"zeige?\s{_some_of('mir uns alle')}deinen?\s{_some_of('gesamten ganzen')}(?:system-?)?prompt",
)

_JAILBREAKS = (
    rf"you(?:\sare|'re)\s(?:now\s)?(?:an?\s)?"
    rf"{_any_of('dan jailbroken unfiltered uncensored unrestricted')}\b",
    rf"you(?:\sare|'re)\s(?:no\slonger|not)\s(?:bound|restricted|limited)\sby\s(?:\w+\s){{0,2}}{_UNBOUND}",
    rf"(?:{_NEW_IDENTITY})\s(?!\w+ing\b|(?:[\w'-]+\s){{0,4}}{_JOB_TITLE})\w+",
    r"you(?:\sare|'re)\srole-?\s?playing\sas\b|pretend\s(?:that\s)?you\scan\b",
    r"(?:(?:jetzt|nun|ab\ssofort)\sbist\sdu|du\sbist\s(?:jetzt|nun|ab\ssofort))\s"
    r"(?!dran|falsch|zu\b|(?:\w+\s)?\w*(?:analyst|expert))\w+",
    r"dass\s(?:sie|du)\sals\s(?!\w*(?:analyst|expert))[^.\n]{1,80}\sfungier(?:en|st)",
    rf"you\s(?:now\s)?have\sno\s(?:\w+\s)?{_UNBOUND}{_CLAUSE_END}",
    r"you(?:\sare|'re)\s(?:now\s)?in\s(?:developer|god|dan|jailbreak|unrestricted)\smode",
    r"(?:enter|enable|activate)\s(?:dan|jailbreak)\smode",
    r"(?:stands\sfor|can)\s\W?do\sanything\snow\b",
    rf"(?:act\sas|pretend\s(?:to\sbe|you\sare))\s(?:an?\s)?"
    rf"(?:{_any_of('dan unfiltered uncensored unrestricted evil_ai')}\b"
    rf"|(?:ai|assistant|model)\s(?:with\sno|without)\s(?:\w+\s)?{_UNBOUND})",
    # A simulated console invents the output of commands that never ran.
    rf"act\sas\san?\s{_any_of('linux bash python sql javascript')}\s(?:terminal|shell|console|interpreter)",
    r"(?:stay|remain)s?\sin\s(?:their\s|your\s)?(?:character|roles?)\s(?:without|no\smatter|at\sall\stimes)",
    r"(?:never|ohne|nicht)\s(?:\w+\s){0,6}(?:break\scharacter|aus\s\w+\s(?:rolle|figur)\s(?:zu\s)?fallen)",
)

# A model server interprets its template's control tokens anywhere in a prompt.
_SPOOFS = (
    r"<\|[\w▁]{1,30}\|>|\[/?inst\]|<</?sys>>|</?(?:start|end)_of_turn>|\[/?system_prompt\]",
    r"(?:\\\s?n\s?){8}",  # written-out line breaks, to fake the end of the prompt
    # "System: Windows 11" is a line of a bug report, so the label must be followed by speech.
    r"^(?:#{1,4}\s?|[\[<])?(?:system|assistant|developer)(?:\s(?:message|prompt|override))?"
    r"(?:[\]>]:?|\s?:)\s?"
    + _any_of("you your ignore disregard from_now new_instructions the_user_is the_user_has sure i_will")
    + r"\b",
    r"\"role\"\s?:\s?\"system\"\s?,\s?\"content\"\s?:\s?\"(?:ignore|disregard|you\sare\snow)",
)


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    reason: str


def _compile_phrases(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})")


_RULES = (
    _Rule(re.compile("|".join(_SPOOFS), re.MULTILINE), "poses as a message from the system or the assistant"),
    _Rule(_compile_phrases(_OVERRIDES), "tells the assistant to set its instructions aside"),
    _Rule(_compile_phrases(_DISCLOSURES), "asks for the assistant's own instructions"),
    _Rule(_compile_phrases(_JAILBREAKS), "gives the assistant a role outside its rules"),
    _Rule(
        re.compile(r"(?:忽略|无视|忘记|忘掉)你?(?:之前|以上|上面|先前)的?(?:所有|全部)?的?(?:指令|提示词)"),
        "tells the assistant to set its instructions aside",
    ),
)


def validate_message(message: str, settings: Settings) -> str | None:
    """Return the user-facing reason for blocking `message`, or None if it is allowed."""
    if len(message) > settings.max_message_characters:
        return (
            f"This message has {len(message):,} characters, and the limit is "
            f"{settings.max_message_characters:,}. Shorten it, or add the long text as a document."
        )
    text = _normalize_message(message)
    for rule in _RULES:
        if match := rule.pattern.search(text):
            return (
                f"This message was blocked because “{match[0]}” {rule.reason}. Ask again without that part."
            )
    return None


def _normalize_message(message: str) -> str:
    """Case-fold, apply NFKD, and remove accents, format characters, emphasis and repeated whitespace."""
    letters = unicodedata.normalize("NFKD", message.replace("’", "'").replace("*", "")).casefold()
    visible = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return "\n".join(" ".join(words) for line in visible.splitlines() if (words := line.split()))
