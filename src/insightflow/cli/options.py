"""Arguments, options and prompts that several commands share."""

from typing import Annotated

import typer

from insightflow.schemas.databases import DateOrder, DecimalMark, SectionRows, TotalRows

IdArgument = Annotated[str, typer.Argument(metavar="ID")]
SourceArgument = Annotated[str, typer.Argument(metavar="SOURCE")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]

DatesOption = Annotated[DateOrder | None, typer.Option(help="How a spreadsheet means 01/02/2024.")]
DecimalOption = Annotated[DecimalMark | None, typer.Option(help="A spreadsheet's decimal mark.")]
TotalsOption = Annotated[
    TotalRows | None, typer.Option(help="Whether a Total row that does not add up is data.")
]
SectionsOption = Annotated[SectionRows | None, typer.Option(help="What rows with only a first cell are.")]
EncodingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A text file's encoding, such as cp1250.")
]


def prompt_secret(label: str, *, confirm: bool = False) -> str:
    return str(typer.prompt(label, hide_input=True, confirmation_prompt=confirm, err=True))
