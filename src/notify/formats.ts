export const NOTIFY_EVENTS = ['deployed', 'failed', 'blocked'];

/** Keeps five notices, fully escaped, under the size limit of every service. */
const LONGEST_TITLE = 400;
const LONGEST_DETAIL = 600;
const MOST_SOURCES = 3;

/** One outcome, as the `json` format posts it. */
export interface Notice {
  /** The same in every attempt, so that a receiver can drop repeats. */
  id: string;
  event: string;
  adapter: string;
  owner: { apiVersion: string; kind: string; namespace: string; name: string };
  phase: string;
  reason: string;
  message: string;
  sources: string[];
  at: string;
}

export interface Format {
  /** How many notices one post may hold. Chat services take about one post a second. */
  batch: number;
  payload(notices: Notice[]): unknown;
}

/** Tenants choose names and can have their annotations quoted, so each format keeps its text inert. */
export const FORMATS: Record<string, Format> = {
  json: { batch: 1, payload: ([notice]) => notice },
  slack: { batch: 5, payload: slack },
  teams: { batch: 5, payload: teams },
  'google-chat': { batch: 5, payload: googleChat },
};
export const NOTIFY_FORMATS = Object.keys(FORMATS);

function slack(notices: Notice[]) {
  return {
    // Shown in pop-ups. Slack looks for <!channel> here even without mrkdwn.
    text: escapeMarkup(notices.map(titleOf).join('\n')),
    mrkdwn: false,
    unfurl_links: false,
    blocks: notices.map((notice) => ({
      type: 'section',
      text: { type: 'plain_text', emoji: false, text: `${titleOf(notice)}\n${detailOf(notice)}` },
    })),
  };
}

/** A TextBlock would be read as Markdown; a TextRun is not. */
function teams(notices: Notice[]) {
  const line = (text: string, style = {}) => ({
    type: 'RichTextBlock',
    // A run still expands {{DATE()}} and {{TIME()}}.
    inlines: [{ type: 'TextRun', text: text.replace(/\{(?=\{)/g, '{ '), ...style }],
  });
  const content = {
    type: 'AdaptiveCard',
    version: '1.2',
    body: notices.flatMap((notice) => [
      line(titleOf(notice), { weight: 'Bolder', color: notice.event === 'deployed' ? 'Good' : 'Attention' }),
      line(detailOf(notice)),
    ]),
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** A message's own text has mentions and no way to escape them. A card's text is HTML. */
function googleChat(notices: Notice[]) {
  const widgets = notices.map((notice) => ({
    textParagraph: { text: `<b>${escapeMarkup(titleOf(notice))}</b><br>${escapeMarkup(detailOf(notice))}` },
  }));
  return { cardsV2: [{ cardId: 'gitops-resync', card: { sections: [{ widgets }] } }] };
}

function titleOf({ owner: { kind, namespace, name }, phase, reason }: Notice): string {
  const verdict = phase === 'Current' ? reason : `${phase} (${reason})`;
  return fit(`${verdict}: ${kind} ${namespace && `${namespace}/`}${name}`, LONGEST_TITLE);
}

function detailOf({ message, sources }: Notice): string {
  const more = sources.length > MOST_SOURCES ? ` and ${sources.length - MOST_SOURCES} more` : '';
  const changed = sources.length > 0 ? ` Changed: ${sources.slice(0, MOST_SOURCES).join(', ')}${more}.` : '';
  return fit(message + changed, LONGEST_DETAIL);
}

/** One line, so that a quoted value cannot pass for a notice of its own. */
function fit(text: string, limit: number): string {
  const characters = [...text.replace(/[\p{C}\p{Zl}\p{Zp}]+/gu, ' ')];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join('')}…` : characters.join('');
}

function escapeMarkup(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
