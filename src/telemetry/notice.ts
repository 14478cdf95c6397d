export const NOTIFY_FORMATS = ['json', 'slack', 'teams', 'google-chat'];
export const NOTIFY_EVENTS = ['deployed', 'failed', 'blocked'];
