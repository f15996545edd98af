import { useQuery } from "@tanstack/react-query";

import { Row, Rows } from "@/components/rows";
import { Section } from "@/components/section";
import { QueryBoundary } from "@/components/states";
import { Checkbox } from "@/components/ui/input";
import { getKindStyle } from "@/features/actions/kinds";
import { ShareButton } from "@/features/sharing/share-button";
import { api, type Schemas, unwrap } from "@/lib/api/client";
import { useApiMutation } from "@/lib/api/use-api-mutation";

const RULES = [
  ["second_person", "Someone else must approve"],
  ["notify", "Tell approvers by email"],
] as const;

export function ActionRules() {
  const query = useQuery({ queryKey: ["rules"], queryFn: () => unwrap(api.GET("/api/v1/action-rules")) });
  return (
    <Section
      title="Actions"
      description="Who can ask for each kind. They approve their own, unless you say that someone else must: an approver or an admin who has neither asked for it nor edited it."
    >
      <QueryBoundary query={query}>
        {(rules) => (
          <Rows>
            {rules.map((rule) => (
              <RuleRow key={rule.kind} rule={rule} />
            ))}
          </Rows>
        )}
      </QueryBoundary>
    </Section>
  );
}

function RuleRow({ rule }: { rule: Schemas["ActionRule"] }) {
  const { kind } = rule;
  const { label, icon: Icon } = getKindStyle(kind);
  const mutation = useApiMutation(
    (body: Schemas["RuleChange"]) =>
      api.PATCH("/api/v1/action-rules/{kind}", { params: { path: { kind } }, body }),
    { invalidates: ["rules", "actions"] },
  );
  const optimisticRule = { ...rule, ...(mutation.isPending && mutation.variables) };
  return (
    <Row
      leading={<Icon className="text-muted-foreground" />}
      title={label}
      detail={
        <div role="group" aria-label={label} className="mt-1 flex flex-wrap gap-x-6 gap-y-2 text-foreground">
          {RULES.map(([name, description]) => (
            <Checkbox
              key={name}
              checked={Boolean(optimisticRule[name])}
              onChange={({ target }) => mutation.mutate({ [name]: target.checked })}
            >
              {description}
            </Checkbox>
          ))}
        </div>
      }
    >
      <ShareButton resource={{ kind: "action", name: label, target: kind }} />
    </Row>
  );
}
