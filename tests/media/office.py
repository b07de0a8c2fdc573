"""The smallest office files and books that their formats allow."""

import io
import zipfile

OOXML = "http://schemas.openxmlformats.org"
RELATIONS = f"{OOXML}/officeDocument/2006/relationships"
ODF = "urn:oasis:names:tc:opendocument:xmlns"


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def _relations(*targets):
    lines = (f'<Relationship Id="r{n}" Type="{RELATIONS}/{k}" Target="{to}"/>' for n, (k, to) in enumerate(targets))
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{"".join(lines)}</Relationships>'


def _package(main, kind, parts):
    mime = f"application/vnd.openxmlformats-officedocument.{kind}.main+xml"
    override = f'<Override PartName="/{main}" ContentType="{mime}"/>'
    types = f'<Types xmlns="{OOXML}/package/2006/content-types">{override}</Types>'
    return zipped({"[Content_Types].xml": types, "_rels/.rels": _relations(("officeDocument", main))} | parts)


def docx(text, heading=""):
    body = f'<w:p><w:pPr><w:outlineLvl w:val="0"/></w:pPr><w:r><w:t>{heading}</w:t></w:r></w:p>' if heading else ""
    body += f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"
    xml = f'<w:document xmlns:w="{OOXML}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>'
    return _package("word/document.xml", "wordprocessingml.document", {"word/document.xml": xml})


def xlsx(*sheets):
    """A sheet is a list of rows, and a cell is text or (number, format)."""
    space, strings, formats = f'xmlns="{OOXML}/spreadsheetml/2006/main"', {}, {}

    def cell(value):
        if isinstance(value, str):
            return f'<c t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
        return f'<c s="{formats.setdefault(value[1], len(formats) + 1)}"><v>{value[0]}</v></c>'

    parts, numbers = {}, range(len(sheets))
    for n, rows in enumerate(sheets):
        xml = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        parts[f"xl/worksheets/{n}.xml"] = f"<worksheet {space}><sheetData>{xml}</sheetData></worksheet>"
    codes = "".join(f'<numFmt numFmtId="{200 + n}" formatCode="{code}"/>' for code, n in formats.items())
    styles = "".join(f'<xf numFmtId="{200 + n}"/>' for n in formats.values())
    listed = "".join(f'<sheet name="Sheet{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
    targets = [("worksheet", f"worksheets/{n}.xml") for n in numbers]
    parts |= {
        "xl/workbook.xml": f'<workbook {space} xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": _relations(
            *targets, ("styles", "styles.xml"), ("sharedStrings", "sharedStrings.xml")
        ),
        "xl/styles.xml": f"<styleSheet {space}><numFmts>{codes}</numFmts><cellXfs><xf/>{styles}</cellXfs></styleSheet>",
        "xl/sharedStrings.xml": f"<sst {space}>{''.join(f'<si><t>{text}</t></si>' for text in strings)}</sst>",
    }
    return _package("xl/workbook.xml", "spreadsheetml.sheet", parts)


def pptx(text):
    spaces = f'xmlns="{OOXML}/presentationml/2006/main" xmlns:a="{OOXML}/drawingml/2006/main" xmlns:r="{RELATIONS}"'
    shape = f"<sp><txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
    slides = '<sldIdLst><sldId id="256" r:id="r0"/></sldIdLst>'
    parts = {
        "ppt/presentation.xml": f"<presentation {spaces}>{slides}</presentation>",
        "ppt/_rels/presentation.xml.rels": _relations(("slide", "slides/1.xml")),
        "ppt/slides/1.xml": f"<sld {spaces}><cSld><spTree>{shape}</spTree></cSld></sld>",
    }
    return _package("ppt/presentation.xml", "presentationml.presentation", parts)


def odt(text):
    body = f"<o:body><o:text><t:p>{text}</t:p></o:text></o:body>"
    xml = f'<o:document-content xmlns:o="{ODF}:office:1.0" xmlns:t="{ODF}:text:1.0">{body}</o:document-content>'
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": xml})


def epub(text):
    root = '<rootfiles><rootfile full-path="book.opf"/></rootfiles>'
    item = '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
    contents = f'<manifest>{item}</manifest><spine><itemref idref="a"/></spine>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": f'<container xmlns="{ODF}:container">{root}</container>',
            "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf">{contents}</package>',
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{text}</p></body></html>',
        }
    )
