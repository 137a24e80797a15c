import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';

export interface Lesson {
  path: string;
  title: string;
  solution: string | null;
}

export interface Syllabus {
  name: string;
  title: string;
}

export type Tool = 'nsys' | 'ncu';

export interface Session {
  title: string;
  syllabus: string | null;
  commit: string;
  revision: string;
  landing: string;
  lessons: Lesson[];
  slides: string[];
  streamers: Tool[];
  gpus: { uuid: string; name: string }[];
  gpu_notice: string | null;
  warnings: string[];
}

export interface Change {
  path: string;
  outcome: string;
  description: string;
  moved_from: string | null;
}

export interface Report {
  changes: Change[];
  warnings?: string[];
}

export interface Backup {
  id: string;
  time: string;
  reason: string;
  files: string[];
}

export function serverUrl(...parts: string[]): string {
  return URLExt.join(ServerConnection.makeSettings().baseUrl, ...parts);
}

export async function request<T>(
  method: string,
  route: string,
  body?: object
): Promise<T> {
  const response = await ServerConnection.makeRequest(
    serverUrl('ach/api', route),
    { method, body: body && JSON.stringify(body) },
    ServerConnection.makeSettings()
  );
  if (!response.ok) {
    throw await ServerConnection.ResponseError.create(response);
  }
  return (await response.json()) as T;
}
