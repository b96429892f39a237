// All current papers, or those of one arXiv category.

import { createBasisPicker, createHeading, createWindowPicker } from "../components.js";
import { createPaperList } from "../paper-list.js";
import { getParameter } from "../router.js";

export default function mountPapers(main, signal) {
  const category = getParameter("category");
  const title = category ? `Category ${category}` : "All papers";
  const { element, showFirstPage } = createPaperList({ category }, signal);
  document.title = `${title} · paperwire`;
  main.append(createHeading(title, "Newest first.", createWindowPicker(showFirstPage), createBasisPicker(showFirstPage)), element);
}
