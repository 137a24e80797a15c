import { DocumentRegistry } from '@jupyterlab/docregistry';
import { IRenderMime, MimeModel } from '@jupyterlab/rendermime';
import { Debouncer } from '@lumino/polling';
import { Panel, Widget } from '@lumino/widgets';

import { request } from '../api';
import { addTabs } from './tabs';

/** Shows a Markdown or reStructuredText file, as the learner's server renders it. */
export class PageView extends Panel {
  private readonly failure = new Widget();
  private readonly refreshing = new Debouncer(() => this.refresh(), 300);
  private shown = '';
  private asked = 0;

  constructor(
    private context: DocumentRegistry.Context,
    private renderer: IRenderMime.IRenderer
  ) {
    super();
    this.addClass('ach-page');
    this.node.tabIndex = 0;
    this.failure.node.classList.add('ach-notice', 'ach-notice-warning');
    this.failure.node.setAttribute('role', 'alert');
    this.failure.hide();
    this.addWidget(this.failure);
    this.addWidget(renderer);
    void context.ready.then(() => {
      context.model.contentChanged.connect(() => this.refreshSoon(), this);
      return this.refresh();
    });
  }

  /** The files that a page shows may change while its own text doesn't. */
  refreshSoon(): void {
    void this.refreshing.invoke().catch(() => null); // It was closed.
  }

  dispose(): void {
    this.refreshing.dispose();
    super.dispose();
  }

  protected onActivateRequest(): void {
    this.node.focus();
  }

  private async refresh(): Promise<void> {
    const { path, model } = this.context;
    const turn = ++this.asked;
    try {
      const { html } = await request<{ html: string }>('POST', 'page', {
        path,
        text: model.toString()
      });
      if (turn === this.asked && html !== this.shown) {
        await this.draw(html);
      }
      this.failure.hide();
    } catch (error) {
      this.failure.node.textContent = (error as Error).message;
      this.failure.show();
    }
  }

  private async draw(html: string): Promise<void> {
    const { scrollTop } = this.node;
    const unfolded = this.folds().map(fold => fold.open);
    this.shown = html;
    // Lab sanitises what is not trusted, and makes links and pictures lead into the workspace.
    await this.renderer.renderModel(
      new MimeModel({ data: { 'text/html': html }, trusted: false })
    );
    addTabs(this.node);
    // So that the keyboard can scroll long lines.
    this.node.querySelectorAll('pre').forEach(code => (code.tabIndex = 0));
    this.folds().forEach((fold, index) => (fold.open ||= unfolded[index]));
    this.node.scrollTop = scrollTop;
  }

  private folds(): HTMLDetailsElement[] {
    return Array.from(this.node.querySelectorAll('details'));
  }
}
