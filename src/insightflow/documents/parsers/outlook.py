"""Reads an Outlook .msg file with its attachments, by converting it to a MIME message."""

from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import format_datetime

from compressed_rtf import decompress
from oxmsg import Message
from oxmsg.domain import constants

from insightflow.documents.parsers.blocks import ParseRequest, Part, normalize_text
from insightflow.documents.parsers.email import read_message
from insightflow.documents.parsers.office import is_compound
from insightflow.errors import InvalidInput

_RECIPIENT_TYPES = {"To": 1, "Cc": 2}


def parse_file(request: ParseRequest) -> Iterator[Part]:
    if not is_compound(request.path):
        raise InvalidInput("It is damaged, or is not an Outlook message.")
    source = Message.load(str(request.path))
    headers = {"Subject": source.subject, "From": source.sender or ""}
    for header, recipient_type in _RECIPIENT_TYPES.items():
        headers[header] = ", ".join(
            f"{each.name} <{each.email_address}>"
            for each in source.recipients
            if each.properties.int_prop_value(constants.PID_RECIPIENT_TYPE) == recipient_type
        )
    headers["Date"] = format_datetime(source.sent_date) if source.sent_date else ""

    message = EmailMessage()
    warnings = []
    # The plain body comes last: it has lost its tables, and shows struck-out text as if it were current.
    if source.html_body:
        message.set_content(source.html_body, subtype="html")
    elif rtf := source.properties.binary_prop_value(constants.PID_RTF_COMPRESSED):
        message.set_content(decompress(rtf), "application", "rtf")
    else:
        message.set_content(source.body or "")
    for attachment in source.attachments:
        names = (constants.PID_ATTACH_FILENAME, constants.PID_DISPLAY_NAME)
        name = normalize_text(
            next(filter(None, [attachment.file_name, *map(attachment.properties.str_prop_value, names)]), "")
        )
        if data := attachment.file_bytes:
            is_inline = attachment.properties.str_prop_value(constants.PID_ATTACH_CONTENT_ID)
            disposition = "inline" if is_inline else "attachment"
            message.add_attachment(
                data, "application", "octet-stream", filename=name, disposition=disposition
            )
        else:
            warnings.append(f"The attached item {name} was not read. Save it as a file, and add that.")
    body = next(part for part in message.walk() if not part.is_multipart())
    yield from read_message(request, headers, message, body, " ".join(warnings) or None)
