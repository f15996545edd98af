"""Parses the reply forms that `prompt.RULES` defines."""

import re
from dataclasses import dataclass

from insightflow.llm.chat import Reply
from insightflow.text2sql.extraction import extract_sql

MAX_CHOICES = 6

# GBNF, which llama.cpp applies. Unconstrained, a small model follows its query with more queries.
REPLY_GRAMMAR = r"""
root ::= query | "NONE" | "DESCRIBE" [^\n]* | "ASK" [^\n]+ ("\n- " [^\n]+)+
query ::= ("SELECT " | "WITH ") ([^\n\r\t;'`] | "'" [^'\n]* "'" | "`" [^`\n]+ "`")+ ";"?
"""

_KEYWORD = re.compile(r"[\s`*]*(?:sql\s+)?(NONE|DESCRIBE|ASK)\b[\s:*]*(.*?)[\s`]*", re.S)


@dataclass(frozen=True)
class SqlDraft:
    sql: str


@dataclass(frozen=True)
class NoAnswer:
    pass


@dataclass(frozen=True)
class StructureRequest:
    table_names: tuple[str, ...]


@dataclass(frozen=True)
class Clarification:
    question: str
    readings: tuple[str, ...]


@dataclass(frozen=True)
class InvalidReply:
    message: str


type Verdict = NoAnswer | StructureRequest | Clarification


def parse_reply(reply: Reply) -> SqlDraft | Verdict | InvalidReply:
    if reply.cut_off:
        return InvalidReply("The model's reply was cut off.")
    keyword = _KEYWORD.fullmatch(reply.text)
    match keyword.groups() if keyword else None:
        case "NONE", _:
            return NoAnswer()
        case "DESCRIBE", names:
            return StructureRequest(tuple(filter(None, map(str.strip, re.split(r"[,;\n]", names)))))
        case "ASK", text:
            question, *readings = (part.strip() for part in re.split(r"\n\s*- ", text))
            if question and len(unique_readings := tuple(dict.fromkeys(readings))) > 1:
                return Clarification(question, unique_readings[:MAX_CHOICES])
    sql = extract_sql(reply.text)
    return SqlDraft(sql) if sql else InvalidReply("The model wrote no query.")
