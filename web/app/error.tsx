"use client";

import { Page } from "@/components/page";
import { ErrorAlert } from "@/components/states";

export default function ErrorPage({ error }: { error: Error }) {
  return (
    <Page title="This page stopped working">
      <ErrorAlert error={error} retry={() => location.reload()} />
    </Page>
  );
}
