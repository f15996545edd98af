import { Field, Select } from "@/components/ui/input";
import type { Schemas } from "@/lib/api/client";
import type { FieldGetter } from "@/lib/form-values";

const OPTIONS = ["dates", "decimal", "totals", "sections", "encoding"];

const ENCODINGS = {
  "utf-8": "Unicode (UTF-8)",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1257: "Baltic",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp1255: "Hebrew",
  cp1256: "Arabic",
  cp874: "Thai",
  cp1258: "Vietnamese",
  gb18030: "Simplified Chinese",
  cp950: "Traditional Chinese",
  cp932: "Japanese",
  cp949: "Korean",
};

export const getSpreadsheetOptions = (getField: FieldGetter) =>
  Object.fromEntries(OPTIONS.map((name) => [name, getField(name) || null])) as Schemas["Customs"];

/** Whether the `error` message names one of `OPTIONS`. */
export const requiresSpreadsheetOption = (error: string) =>
  OPTIONS.some((name) => error.includes(`--${name}`));

/** Parsing options for a spreadsheet whose format is ambiguous. */
export function SpreadsheetOptionFields() {
  return (
    <div className="grid grid-cols-2 items-end gap-4">
      <Field label="01/02/2024 is">
        <Select name="dates">
          <option value="">As the file shows</option>
          <option value="day-first">1 February</option>
          <option value="month-first">2 January</option>
        </Select>
      </Field>
      <Field label="The decimal mark is">
        <Select name="decimal">
          <option value="">As the file shows</option>
          <option value="point">A point (1.5)</option>
          <option value="comma">A comma (1,5)</option>
        </Select>
      </Field>
      <Field label="A Total that does not add up is">
        <Select name="totals">
          <option value="">Ask me</option>
          <option value="include">Included as data</option>
          <option value="exclude">Excluded</option>
        </Select>
      </Field>
      <Field label="Rows with one cell are">
        <Select name="sections">
          <option value="">As the file shows</option>
          <option value="headings">Section headings</option>
          <option value="data">Data</option>
        </Select>
      </Field>
      <Field label="Text encoding">
        <Select name="encoding">
          <option value="">Detect it</option>
          {Object.entries(ENCODINGS).map(([encoding, label]) => (
            <option key={encoding} value={encoding}>
              {label}
            </option>
          ))}
        </Select>
      </Field>
    </div>
  );
}
