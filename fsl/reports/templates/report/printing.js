// Printing the first screen on one sheet.

const [LARGEST_TYPE, SMALLEST_TYPE] = [12.5, 6]; // In pixels. Only dozens of long names need the second.
let restoreView = null;

window.onbeforeprint = () => {
  const sheet = byId("sheet");
  restoreView ??= map?.keepView();
  document.body.classList.add("printing");
  for (let size = LARGEST_TYPE; size >= SMALLEST_TYPE; size -= 0.5) {
    sheet.style.setProperty("--type", `${size}px`);
    if (sheet.scrollHeight <= sheet.clientHeight) break;
  }
  restoreView?.();
};

window.onafterprint = () => {
  document.body.classList.remove("printing");
  restoreView?.();
  restoreView = null;
};

byId("print").onclick = () => window.print();
