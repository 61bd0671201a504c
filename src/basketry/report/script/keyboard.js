// Rows and the parts of charts are not buttons, so they need their keys from here.

/** Enter and Space run `activate`, and the arrow keys, Home and End move along `peers`. */
function giveKeys(target, peers, activate) {
  target.onkeydown = (event) => {
    if (event.target !== target || event.altKey || event.ctrlKey || event.metaKey) return;
    const place = peers.indexOf(target);
    const next = { ArrowUp: place - 1, ArrowDown: place + 1, Home: 0, End: peers.length - 1 }[event.key];
    if (next !== undefined) peers[next]?.focus();
    else if (event.key === "Enter" || event.key === " ") activate();
    else return;
    event.preventDefault();
  };
}

/** Tab stops once among `peers`, at the one that last had the focus. */
function shareTabStop(peers) {
  const stopAt = (stop) => peers.forEach((peer) => (peer.tabIndex = peer === stop ? 0 : -1));
  stopAt(peers.find((peer) => peer.getAttribute("tabindex") === "0") ?? peers[0]);
  for (const peer of peers) peer.onkeyup = () => stopAt(peer);
}
