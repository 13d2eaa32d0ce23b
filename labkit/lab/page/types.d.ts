// What Python and the page say to each other. Every module sees these types; they do not exist at run time.

/** The cells of grid.js's COLUMNS, as text. */
type Row = string[];
type Setting = "kind" | "size" | "slide" | "offset" | "delay" | "lateness" | "report" | "clock";
/** What is in the editor and the controls, right or wrong: see draft.py. */
type Draft = Record<Setting, string> & { rows: Row[]; flush: boolean; engines: string[] };
type InView = { view: string; key: string | null };
type State = InView & { draft: Draft; revision: number; width: number };

/** What an edit does not change. */
type Fixed = {
  engines: Record<string, [name: string, version: string, ...options: string[]]>;
  code: Record<string, string>;
  styles: Styles;
  examples: string[];
  automatic: boolean;
};

type States = Record<string, [state: string, message: string]>;
/** Python's answer to one revision. A draft with problems has no states and no picture. */
type Shown = { revision: number; problems: [place: string, message: string][]; states?: States; picture?: Picture };
/** Python's answer to a button. */
type Reply = { edit?: Partial<Draft>; note?: string; notice?: string; file?: string };

/** See picture.py. An engine that has no result yet has a state, but no narration and no panel. */
type Picture = {
  title: string;
  rows: number;
  keys: string[];
  steps: number[];
  rowHeight: number;
  narration: Record<string, Record<number, string>>;
  remarks: string[];
  lifecycles?: Record<string, Lifecycles>;
  divergences?: Divergences;
  results?: string;
  refusal?: string;
};
type Chart = { axis: Axis; height: number; legend: [style: string, meaning: string][]; notes: string[] };
type Lifecycles = Chart & { top: number; panels: { engine: string; losses: string; marks: Mark[] }[] };
type Divergences = Chart & { spans: Mark[]; cells: Mark[] };
type Axis = {
  low: number;
  high: number;
  width: number;
  ticks: [at: number, label: string][];
  title: string;
  ms: [low: number, high: number];
  /** How many ms the trace's zone is ahead of UTC; null if its times are plain numbers. */
  ahead: number | null;
};

type Place = { x: number; y: number; x2?: number; y2?: number; text?: string };
/** `mark` names its style. A dot has its `row`, and a window its `rows`. */
type Mark = Place & { mark: string; tip?: string; step?: number; row?: number; rows?: number[] };
/** A Vega-Lite mark definition from the charts' theme. */
type Style = { fill?: string; color?: string; stroke?: string; strokeWidth?: number; strokeDash?: number[] } & (
  | { type: "rect"; fillOpacity?: number }
  | { type: "rule"; strokeCap?: string }
  | { type: "point"; shape: string; size: number }
  | { type: "text"; fontSize: number; fontWeight: string; align: "left" | "center" | "right"; dx?: number }
);
type Styles = Record<string, Style>;

/** The traits of widget.py, and what anywidget offers to reach them. */
type Traits = { state: State; shown: string; fixed: Fixed };
type WidgetModel = {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  set(name: "state", value: State): void;
  save_changes(): void;
  send: Ask;
  on(event: string, listener: (reply: Reply, buffers: BlobPart[]) => void): void;
};

// Between the modules

/** A drawn node keeps its mark, so that an event can tell what is under the pointer. */
interface SVGElement {
  mark?: Mark;
}
type Scale = (value: number) => number;
/** `typingIn` names a cell or a control: typing on in one place is undone as one edit. */
type Edit = (changes: Partial<Draft>, typingIn?: string) => void;
/** A dot was dropped. Rows count from 1, and a null time is unchanged. */
type Move = (row: number, time: string | null, to: number) => void;
type Ask = (request: Record<string, string>) => void;
/** All that the lab needs of wherever Python runs. */
type Python = { fixed(): Fixed; state(): State; update(changes: Partial<State>): void; ask: Ask };
type Result = { fixed: Fixed; states: States; picture: Picture };
/** What a tab shows. */
type View = { element: Element; footer?: Element[]; onAttached?(): void; showStep?(step: number): void };
/** The part of a panel to draw, in pixels from its top. */
type Band = { top: number; bottom: number };
