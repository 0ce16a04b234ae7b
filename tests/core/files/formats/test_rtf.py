import struct

import pytest

from core.files.errors import FileError
from core.files.parsers import readers
from core.files.parsers.markup.blocks import FORMATTING
from tests.core.files.formats.reading import text

FONTS = r"""{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204{\*\panose 02}Arial Cyr;}
    {\f2\fcharset128 Mincho;}{\f3\fcharset2 Symbol;}}{\*\revtbl{Unknown;}{Legal;}}"""


def rtf(body):
    return rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}{{\colortbl;\red9;}}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (r"Caf\'e9 \{5\'80\}\par\ldblquote b\rdblquote", "Café {5€}\n“b”"),
        (r"{\f1 \'c4\'e0} \'e9 {\f2 \'83\\\'96\'7b} {\f3 m}", "Да é ソ本 μ"),
        (r"\u1044?\uc2\u26085\'93\'fa\uc0\u-10179\u-8704 !", "Д日😀!"),
        (r"{\stylesheet{\s2 heading 2;}}\s2 Fees\par\pard{\listtext\u-3913?}a", "## Fees\n- a"),
        (r"{\b Due}", f"Due\n{FORMATTING}"),
        (r"{\field{\*\fldinst FORMCHECKBOX}}", "[Field: (a box whose state the file omits)]"),
        (r"{\upr{?}{\*\ud{\u1044?}}}", "Д"),
        (r"10{\super 6} H\sub 2\nosupersub O", "10^{6} H_{2}O"),
        (
            r"\strike void\strike0  {\v secret} {\highlight1 key}",
            "[struck out: void] [hidden: secret] [highlighted: key]",
        ),
        (
            r"{\deleted\revauthdel1 30}{\revised\revauth1 60}",
            "[deleted by Legal: 30][inserted by Legal: 60]",
        ),
        (
            r"a\par\trowd\intbl x\cell\cell y\par z\cell\row\pard b",
            "a\n[Table]\nx |  | y z\n[End of table]\nb",
        ),
        (r"\outlinelevel0 Terms\par\pard{\listtext 2.1\tab}Pay", "# Terms\n2.1 Pay"),
        (
            r'{\field{\*\fldinst HYPERLINK "https://example.com/"}{\fldrslt here}}',
            "here (https://example.com/)",
        ),
        (
            r"{\field{\*\fldinst FORMCHECKBOX"
            r"{\*\formfield{\ffres25\ffdefres1{\*\ffname ok}}}}{\fldrslt}}",
            "[Field ok: [x]]",
        ),
        (
            r"{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl A}{\*\ffl B}}}}}",
            "[Field: B (choices: A, B)]",
        ),
        (
            r"{\header Draft}Claim{\super\chftn}{\footnote Source}",
            "Claim[^1]\n[Header]\nDraft\n[Notes]\n[^1]: Source",
        ),
        (r"Pay{\*\atnauthor Legal}{\*\annotation When?}", "Pay[Comment by Legal: When?]"),
        (
            r"{\shp{\*\shpinst{\shptxt boxed}}{\shprslt{\*\do{\dptxbxtext boxed}}}}",
            "[Text box: boxed]",
        ),
        (r"{\mmath{\*\moMath{\mf{\mnum{\mr 3}}{\mden{\mr 4}}}}}", r"$\frac{3}{4}$"),
        (
            r"{\info{\title Offer}}{\*\unknown junk}a} " + "b" * 200,
            f"a {'b' * 200}\n[Title: Offer]",
        ),
        (
            r"\trowd\clvmgf\cellx100\cellx200\cellx300\intbl N\cell a\cell 1\cell\row"
            r"\trowd\clvmrg\cellx100\cellx200\cellx300\intbl\cell b\cell 2\cell\row"
            r"\trowd\cellx190\cellx300\intbl Total\cell 3\cell\row",
            "[Table]\nN | a | 1\nN | b | 2\nTotal |  | 3\n[End of table]",
        ),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 10}{\fldrslt}}g', "5 μg"),
        (
            r'{\field{\*\fldinst HYPERLINK \\o "Tip" "https://example.com/" \\l "b"}{\fldrslt a}}',
            "a (https://example.com/#b)",
        ),
        (r"{\field{\*\fldinst PAGE}}{\field{\*\fldinst REF sum}}", "[Field code: REF sum]"),
        (
            r"{\object\objautlink{\result 40 }}",
            '40 [Embedded file. file_read(path="FILE/object-1-content")]',
        ),
        (r"\ls1{\listtext 1.}a", "1. a"),
        (r"\ls1 a", "a\n[Its lists' numbers and bullets are not shown. Ask for a copy as .docx.]"),
    ],
    ids=range(27),
)
def test_what_rtf_can_hold_is_shown(body, shown):
    assert text(rtf(body)) == shown


def test_a_bright_ground_is_a_highlight_and_a_white_one_is_not():
    colours = rb"{\colortbl;\red255\green255\blue255;\red255\green255\blue0;}"
    data = rb"{\rtf1" + colours + rb"\cb2 a\cb1  b {\chcbpat2 c} {\chcbpat1 d}}"
    assert text(data) == "[highlighted: a] b [highlighted: c] d"


def test_pictures_and_embedded_files_are_members():
    package = b"\2\0a.txt\0a\0" + struct.pack("<III", 0, 0, 5) + b"words"
    held = bytes(8) + struct.pack("<I8sIII", 8, b"Package", 0, 0, len(package)) + package
    data = rtf(
        r"{\*\shppict{\pict\pngblip\bin3 }{\}}{\nonshppict{\pict\wmetafile8 00}}"
        rf"{{\object{{\*\objclass Package}}{{\*\objdata {held.hex()}}}}}"
    )
    assert text(data).startswith('[Picture. file_read(path="FILE/picture-1.png")][Embedded file')
    assert readers.member(data, "picture-1.png") == b"}{\\"
    assert text(data, "object-2-a.txt") == "words"


def test_a_torn_file_says_so_and_endless_nesting_is_refused():
    assert (
        text(rb"{\rtf1 half {\f0 way")
        == "half way\n[The file is cut short here. Ask for another copy.]"
    )
    with pytest.raises(FileError, match="over 200 levels"):
        text(rb"{\rtf1" + b"{" * 100_000)
    assert text(rtf("{" * 195 + "deep" + "}" * 195)) == "deep"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_template_that_was_filled_in_as_unicode(codec):
    assert text(r"{\rtf1\ansi Caf\'e9 Договор 😀}".encode(codec)) == "Café Договор 😀"
