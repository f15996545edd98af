/**
 * Drops the second click of a double click on a button or link. The first click may have put another control
 * under the pointer, as Send becomes Stop. A control opts out with `data-repeatable`.
 */
export function suppressDoubleClicks() {
  const listeners = new AbortController();
  function onClick(event: MouseEvent) {
    const control = event.target instanceof Element && event.target.closest("button, a");
    if (event.detail < 2 || !control || control.closest("[data-repeatable]")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", onClick, { capture: true, signal: listeners.signal });
  return () => listeners.abort();
}
