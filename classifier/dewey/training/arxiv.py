"""arXiv's categories as Dewey sections. The mapping is model-labelled: no librarian has checked it."""

from classifier.categories.training.labels import get_categories
from schemas.paper import Paper

# An archive such as `math` stands for those of its categories that are not listed.
_CATEGORIES_BY_SECTION = {
    3: "cs.IT math.IT cs.SY nlin nlin.AO nlin.CD nlin.CG",
    4: "cs cs.AR cs.DC cs.NI cs.HC cs.PF cs.ET cs.CE cs.GL cs.OH",
    5: "cs.SE cs.PL cs.OS cs.DB cs.CR cs.DS cs.LO cs.FL cs.CC cs.SC cs.MS",
    6: "cs.AI cs.LG cs.CV cs.CL cs.NE cs.MA cs.GR cs.SD cs.MM cs.SI stat.ML",
    25: "cs.IR cs.DL",
    303: "cs.CY",
    330: "econ q-fin.EC",
    332: "q-fin",
    510: "math",
    511: "math.CO math.LO cs.DM",
    512: "math.NT math.RT math.GR math.RA math.AC math.CT math.KT math.QA math.OA",
    514: "math.AT math.GN math.GT",
    515: "math.AP math.CA math.CV math.DS math.FA math.SP",
    516: "math.AG math.DG math.MG math.SG cs.CG",
    518: "math.NA cs.NA",
    519: "math.OC math.PR math.ST stat cs.GT",
    522: "astro-ph.IM",
    523: "astro-ph physics.space-ph",
    530: "physics quant-ph cond-mat gr-qc hep-th math-ph",
    532: "physics.flu-dyn",
    535: "physics.optics",
    537: "cond-mat.supr-con",
    539: "hep-ph hep-ex hep-lat nucl-ex nucl-th physics.atom-ph physics.acc-ph physics.ins-det",
    541: "physics.chem-ph",
    551: "physics.ao-ph physics.geo-ph",
    570: "q-bio",
    571: "q-bio.CB q-bio.SC q-bio.TO physics.bio-ph",
    572: "q-bio.BM q-bio.GN q-bio.MN",
    576: "q-bio.PE",
    610: "physics.med-ph",
    612: "q-bio.NC",
    621: "eess physics.app-ph",
    629: "cs.RO eess.SY",
}
_SECTION_BY_CATEGORY = {
    name: section for section, names in _CATEGORIES_BY_SECTION.items() for name in names.split()
}


def get_primary_category(paper: Paper) -> str:
    """Return the first of the paper's `categories`, or an empty string."""
    return next(iter(get_categories(paper)), "")


def get_arxiv_sections(paper: Paper) -> tuple[int, ...]:
    """Return the one section that the paper's primary category maps to, or an empty tuple."""
    category = get_primary_category(paper)
    section = _SECTION_BY_CATEGORY.get(category) or _SECTION_BY_CATEGORY.get(category.partition(".")[0])
    return (section,) if section else ()
