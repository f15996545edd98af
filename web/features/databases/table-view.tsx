import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import type { Schemas } from "@/lib/api/client";

import type { Source } from "./queries";
import { RowsPreview } from "./rows-preview";

/** Read-only view of a table, for users who cannot manage the source. */
export function TableView({ source, table }: { source: Source; table: Schemas["TableOutline"] }) {
  return (
    <Section
      title={table.name}
      description={table.description}
      actions={<RowsPreview source={source} table={table.name} />}
    >
      <Rows>
        {table.columns.map(({ name, type, description }) => (
          <Row key={name} title={name} detail={description}>
            <span className="text-xs text-muted-foreground lowercase">{type}</span>
          </Row>
        ))}
      </Rows>
    </Section>
  );
}
