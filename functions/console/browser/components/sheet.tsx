import type { ComponentChildren, VNode } from "preact";

interface Props {
  isOpen: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** The details of a selection. In a narrow window they rise over the page, where its end would be out of sight. */
export function Sheet({ isOpen, onClose, children }: Props): VNode {
  return (
    <div class={isOpen ? "stack sheet" : "stack"}>
      {isOpen && (
        <button type="button" class="close" onClick={onClose}>
          Close
        </button>
      )}
      {children}
    </div>
  );
}
