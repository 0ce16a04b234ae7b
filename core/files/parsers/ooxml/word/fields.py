"""Word's fields and content controls: links, and both generations of form fields."""

from xml.etree.ElementTree import Element

from core.files import marks
from core.files.parsers.markup import blocks, field_codes
from core.files.parsers.markup.tree import integer, is_on, value

_CONTROLS = {"text", "date", "dropDownList", "comboBox", "checkbox", "showingPlcHdr", "alias"}


def field_text(code: str, result: str, form: Element | None = None) -> str:
    """What a field shows, from its code, its last result, and its settings if it is a form's."""
    name = value(form, "statusText") or value(form, "name")
    match field_codes.kind_of(code):
        case "HYPERLINK":
            return marks.link(result, field_codes.address(code))
        case "FORMTEXT":
            return marks.field(name, result)
        case "FORMCHECKBOX" if form is not None:
            states = [*form.iterfind("checkBox/checked"), *form.iterfind("checkBox/default")]
            return blocks.tick_box(name, any(is_on(x.get("val", "1")) for x in states[:1]))
        case "FORMDROPDOWN" if form is not None:
            options = [each.get("val", "") for each in form.iterfind("ddList/listEntry")]
            at = integer(value(form, "ddList/result") or value(form, "ddList/default"))
            return blocks.choice(name, "".join(options[at : at + 1]), options)
    return result if result.strip() else field_codes.without_result(code) or result


def is_form_field(control: Element) -> bool:
    """Other controls only wrap a cover page, a table of contents or the like."""
    tags = {each.tag for each in control.iterfind("sdtPr/*")}
    return bool(tags & _CONTROLS) and not tags & {"docPartObj", "repeatingSection", "group"}


def control_name(control: Element) -> str:
    return value(control, "sdtPr/alias") or value(control, "sdtPr/tag")


def control_text(control: Element, text: str) -> str:
    if not is_form_field(control):
        return text
    name, unfilled = control_name(control), control.find("sdtPr/showingPlcHdr") is not None
    if control.find("sdtPr/checkbox") is not None:
        return blocks.tick_box(name, is_on(value(control, "sdtPr/checkbox/checked")))
    if items := [each for each in control.iterfind("sdtPr/*/listItem") if each.get("value", "-")]:
        options = [each.get("displayText") or each.get("value", "") for each in items]
        return blocks.choice(name, "" if unfilled else text, options)
    return blocks.unfilled(name, text) if unfilled else marks.field(name, text)
