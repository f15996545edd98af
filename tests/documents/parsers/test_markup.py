"""Meaning that is not in a file's plain text: strike-through, form fields, equations, symbols, notes."""

from datetime import date

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml import parse_xml

from tests.support.documents import save_to_bytes
from tests.support.formats import build_docx, build_odt, build_rtf, build_zip, extract_zip

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
FRACTION = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>12</m:t></m:r></m:den></m:f>"


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_field(data):
    return f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'


def build_odf_style(name, properties):
    return f"""<style:style style:name="{name}" style:family="text">
        <style:text-properties {properties}/></style:style>"""


def build_slide(paragraph_xml, wrap=False):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shape = shapes.add_textbox(0, 0, 9, 9).element
    shape.txBody.append(parse_xml(f"<a:p {nsdecls('a', 'm')}>{paragraph_xml}</a:p>"))
    if wrap:
        namespace = "http://schemas.openxmlformats.org/markup-compatibility/2006"
        wrapper = parse_xml(f'<AlternateContent xmlns="{namespace}"><Choice/></AlternateContent>')
        shape.addprevious(wrapper)
        wrapper[0].append(shape)
    return save_to_bytes(deck)


def build_docx_with_struck_style():
    document = docx.Document()
    document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER).font.strike = True
    style = '<w:rStyle w:val="Old"/>'
    runs = build_run("£") + build_run("500", style) + build_run("750", style + '<w:strike w:val="0"/>')
    return build_docx(runs, document)


STRUCK = {
    "single.docx": lambda: build_docx(build_run("£") + build_run("500", "<w:strike/>") + build_run("750")),
    "double.docx": lambda: build_docx(build_run("£") + build_run("500", "<w:dstrike/>") + build_run("750")),
    "style.docx": build_docx_with_struck_style,
    "a.pptx": lambda: build_slide(
        '<a:r><a:t>£</a:t></a:r><a:r><a:rPr strike="sngStrike"/><a:t>500</a:t></a:r><a:r><a:t>750</a:t></a:r>'
    ),
    "a.odt": lambda: build_odt(
        '<text:p>£<text:span text:style-name="S">500</text:span>750</text:p>',
        build_odf_style("S", 'style:text-line-through-style="solid"'),
    ),
    "a.rtf": lambda: build_rtf(r"\'a3{\strike 500}750"),
    "tracked.rtf": lambda: build_rtf(r"\'a3{\deleted 500}{\revised 750}"),
    "a.md": lambda: "£~~500~~750",
    "tags.html": lambda: "£<s>5</s><del>0</del><strike>0</strike><ins>750</ins>",
    "inline.html": lambda: '£<span style="text-decoration: underline line-through">500</span>750',
    "class.html": lambda: "<style>p .x{text-decoration-line:line-through}</style><p>£<b class=x>500</b>750",
    "a.eml": lambda: "Content-Type: text/html; charset=utf-8\n\n£<s>500</s>750",
}


@pytest.mark.parametrize("name", STRUCK)
def test_struck_out_text_is_left_out_with_a_warning(read_text, read_warnings, name):
    assert read_text(name, STRUCK[name]()) == "£750"
    [warning] = read_warnings(name, STRUCK[name]())
    assert warning.endswith("Struck-out text was left out.")


FORMS = {
    "a.docx": lambda: build_docx(
        build_field('<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>')
        + build_run(" Yes ")
        + build_field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>')
        + build_run(" No ")
        + build_field(
            '<w:ddList><w:result w:val="1"/><w:listEntry w:val="Low"/><w:listEntry w:val="High"/></w:ddList>'
        )
        + f"<w:sdt><w:sdtContent>{build_run(' Paints')}</w:sdtContent></w:sdt>"
        + "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>"
        + f"<w:sdtContent>{build_run('Click')}</w:sdtContent></w:sdt>"
    ),
    "a.html": lambda: (
        """<input type=radio>Yes <input type=checkbox checked>No
        <input type=password value=x>
        <select><option>Low<option selected>High</select><input value=Paints><input type=hidden value=y>"""
    ),
    "a.odt": lambda: build_odt(
        """<office:forms><form:form><form:checkbox form:id="a" form:label="Yes"/>
        <form:radio form:id="b" form:label="No" form:current-selected="true"/>
        <form:listbox form:id="c"><form:option form:label="Low"/>
        <form:option form:label="High" form:current-selected="true"/></form:listbox>
        <form:text form:id="d" form:current-value="Paints"/></form:form></office:forms><text:p>"""
        + "".join(f'<draw:control draw:control="{name}"/>' for name in "abcd")
        + "</text:p>"
    ),
    "a.rtf": lambda: build_rtf(
        r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres0}}}{\fldrslt}} Yes "
        r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres1}}}{\fldrslt}} No "
        r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\fftype2\ffres1"
        r"{\*\ffl Low}{\*\ffl High}}}}{\fldrslt}} "
        r"{\field{\*\fldinst FORMTEXT}{\fldrslt Paints}}"
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_form_fields_show_their_values(read_text, name):
    assert read_text(name, FORMS[name]()) == "☐ Yes ☒ No High Paints"


MATHML = "<math><mfrac><mn>1</mn><mn>12</mn></mfrac></math>"
SMALL_PRINT = {
    "a.docx": lambda: build_docx(
        build_run("10")
        + build_run("-6 ", '<w:vertAlign w:val="superscript"/>')
        + '<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>'
        + build_run("Hidden", "<w:vanish/>")
        + build_run(" þ", '<w:rFonts w:ascii="Wingdings"/>')
        + f"<m:oMath>{FRACTION}</m:oMath>"
    ),
    "a.pptx": lambda: build_slide(
        '<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>-6 </a:t></a:r>'
        '<a:r><a:rPr><a:sym typeface="Symbol"/></a:rPr><a:t>\uf0b1 </a:t></a:r>'
        '<a:r><a:rPr><a:latin typeface="Wingdings"/></a:rPr><a:t>þ</a:t></a:r>'
        f'<m xmlns="http://schemas.microsoft.com/office/drawing/2010/main"><m:oMath>{FRACTION}</m:oMath></m>',
        wrap=True,
    ),
    "a.html": lambda: f'10<sup>-6</sup> ± <span style="font-family:Wingdings">þ</span>{MATHML}',
    "a.odt": lambda: build_odt(
        '<text:p>10<text:span text:style-name="U">-6</text:span> ± <text:span text:style-name="H">Hidden'
        '</text:span><text:span text:style-name="W">\uf0fe</text:span>'
        '<draw:frame><draw:object xlink:href="./Object 1"/></draw:frame></text:p>',
        build_odf_style("U", 'style:text-position="super 58%"')
        + build_odf_style("H", 'text:display="none"')
        + build_odf_style("W", 'style:font-name="Wingdings"'),
        members={"Object 1/content.xml": MATHML},
    ),
    "a.rtf": lambda: build_rtf(r"{\i\b 10}{\super -6} {\f1 \'b1} {\v Hidden}{\f2 \'fe} 1/12"),
}


@pytest.mark.parametrize("name", SMALL_PRINT)
def test_exponents_symbols_and_equations_keep_their_meaning(read_text, name):
    assert read_text(name, SMALL_PRINT[name]()) == "10⁻⁶ ± ☑ 1/12"


@pytest.mark.parametrize(
    ("mathml", "expected"),
    [
        ("<mn>2</mn><mfrac><mn>1</mn><mn>2</mn></mfrac>", "2 1/2"),
        ("<mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mn>2</mn></mfrac>", "(a+b)/2"),
        ("<msqrt><msup><mi>x</mi><mn>2</mn></msup><mo>+</mo><mn>1</mn></msqrt>", "√(x²+1)"),
        ("<msup><mn>2</mn><mi>n</mi></msup><annotation>2^{n}</annotation>", "2^n"),
    ],
)
def test_an_equation_keeps_its_grouping(read_text, mathml, expected):
    assert read_text("a.html", f"<math>{mathml}</math>") == expected


def test_an_unknown_symbol_is_marked_and_has_a_warning(read_text, read_warnings):
    file = build_docx(build_run("Status ") + '<w:r><w:sym w:font="Webdings" w:char="F04E"/></w:r>')
    assert read_text("a.docx", file) == "Status \ufffd"
    assert read_warnings("a.docx", file) == ["Some characters could not be decoded, and appear as \ufffd."]


def add_part(document, name, relationship, data):
    part = Part(PackURI(f"/word/{name}"), "application/xml", data, document.part.package)
    return document.part.relate_to(part, f"{RELATIONSHIPS}/{relationship}")


def build_annotated_docx():
    document = docx.Document()
    note = f'<w:footnote w:id="7"><w:p>{build_run("Net of VAT")}</w:p></w:footnote>'
    add_part(
        document, "footnotes.xml", "footnotes", f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    )
    paragraph = document.add_paragraph("Fee 240")
    paragraph._p.append(docx.oxml.parse_xml(f'<w:r {nsdecls("w")}><w:footnoteReference w:id="7"/></w:r>'))
    document.add_comment(document.add_paragraph("Due in May").runs, "Now June")
    document.sections[0].header.paragraphs[0].text = "Draft"
    return save_to_bytes(document)


NOTES = {
    "a.docx": build_annotated_docx,
    "a.odt": lambda: build_odt(
        '<text:p>Fee 240<text:note text:id="n" text:note-class="footnote"><text:note-body><text:p>Net of VAT'
        "</text:p></text:note-body></text:note></text:p>"
        "<text:p>Due <office:annotation><text:p>Now June</text:p></office:annotation>in May</text:p>",
        header="<text:p>Draft <text:page-number>1</text:page-number></text:p>",
    ),
    "a.rtf": lambda: build_rtf(
        r"{\header Draft\par}Fee 240{\super\chftn}{\footnote Net of VAT}\par Due in May"
        r"{\*\annotation Now June}"
    ),
}


@pytest.mark.parametrize("name", NOTES)
def test_footnotes_and_comments_follow_their_paragraph_and_headers_come_last(read_text, name):
    text = read_text(name, NOTES[name]()).replace("² ", "").replace("²", "")  # RTF numbers comments too
    assert text.splitlines() == ["Fee 240¹", "¹ Net of VAT", "Due in May", "Comment: Now June", "Draft"]


def test_odt_and_rtf_keep_tables_list_numbers_and_code_pages(read_chunks):
    rows = "".join(
        "<table:table-row>"
        + "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in row)
        + "</table:table-row>"
        for row in (("Item", "Cost"), ("Шины", "410"))
    )
    rtf = r"\trowd\cellx1\cellx2\intbl Item\cell Cost\cell\row"
    rtf += r"\trowd\cellx1\cellx2\intbl {\f3 \'d8\'e8\'ed\'fb}\cell 410\cell\row\pard"
    for name, file in {
        "a.odt": build_odt(f"<table:table>{rows}</table:table>"),
        "a.rtf": build_rtf(rtf),
    }.items():
        [chunk] = read_chunks(name, file)
        assert chunk.table_header == "Item | Cost"
        assert chunk.text == "Шины | 410"


def build_chart(chart_type, data):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(chart_type, 0, 0, 9999, 9999, data)
    return extract_zip(save_to_bytes(deck))


def build_category_chart(categories, values, number_format="General"):
    data = CategoryChartData(number_format)
    data.categories = categories
    data.add_series("Orders", values)
    return build_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, data)


def test_a_3d_chart_is_read_in_powerpoint_and_in_word(read_text):
    members = build_category_chart(["Leeds", "York"], (41, 57))
    [name] = (name for name in members if name.startswith("ppt/charts/chart"))
    members[name] = members[name].replace(b"barChart", b"bar3DChart")
    assert read_text("a.pptx", build_zip(members)) == "Leeds | 41\nYork | 57"

    document = docx.Document()
    reference = add_part(document, "chart1.xml", "chart", members[name])
    drawing = f'<w:r><w:drawing><c:chart {nsdecls("c")} r:id="{reference}"/></w:drawing></w:r>'
    assert read_text("a.docx", build_docx(drawing, document)) == "Leeds | 41\nYork | 57"


def test_charts_keep_dates_percentages_gaps_and_x_values(read_text):
    members = build_category_chart([date(2026, 1, 1), date(2026, 2, 1)], (None, 0.075), "0.0%")
    assert read_text("a.pptx", build_zip(members)) == "2026-01-01 |\n2026-02-01 | 7.5%"
    data = XyChartData()
    data.add_series("Load").add_data_point(3, 41)
    assert read_text("a.pptx", build_zip(build_chart(XL_CHART_TYPE.XY_SCATTER, data))) == "3 | 41"


def test_word_reads_smartart_and_embedded_files_and_names_other_objects(read_text, read_warnings):
    document = docx.Document()
    diagram = f"<data {nsdecls('a')}><a:p><a:r><a:t>Plan</a:t></a:r></a:p></data>".encode()
    drawings = (
        f'<w:drawing><relIds r:dm="{add_part(document, "data1.xml", "diagramData", diagram)}"/></w:drawing>'
    )
    for name, data in (("inner.docx", build_docx(build_run("Inner"))), ("object.bin", b"\0")):
        drawings += f'<w:object><OLEObject r:id="{add_part(document, name, "package", data)}"/></w:object>'
    file = build_docx(f"<w:r>{drawings}</w:r>", document)
    assert read_text("a.docx", file) == "Plan\nInner"
    assert read_warnings("a.docx", file) == ["An embedded object was not read."]


def test_a_text_box_in_word_is_read_once(read_text):
    box = f"<w:txbxContent><w:p>{build_run('Boxed')}</w:p></w:txbxContent>"
    alternatives = f"<AlternateContent><Choice>{box}</Choice><Fallback>{box}</Fallback></AlternateContent>"
    assert read_text("a.docx", build_docx(f"{build_run('Body')}<w:r>{alternatives}</w:r>")) == "Body\nBoxed"


def test_html_names_a_linked_picture_without_alternative_text(read_text, read_warnings):
    described = '<img src="a.png" alt="Gate 4"><img src="b.gif" width=1><svg><text>North</text></svg>'
    assert read_text("a.html", described) == "Gate 4 North"
    assert read_warnings("a.html", described) == []
    assert read_warnings("a.html", '<img src="a.png">') == [
        "A picture that is linked from another file was not read."
    ]
