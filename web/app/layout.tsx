import type { Metadata, Viewport } from "next";
import type { ReactNode } from "react";

import { AuthGuard } from "@/features/shell/auth-guard";
import { Providers } from "@/features/shell/providers";
import { Shell } from "@/features/shell/shell";

import "./globals.css";

export const metadata: Metadata = { title: { default: "InsightFlow", template: "%s · InsightFlow" } };
export const viewport: Viewport = { interactiveWidget: "resizes-content" };

export default function Layout({ children }: { children: ReactNode }) {
  return (
    <html lang="en" suppressHydrationWarning>
      <head>
        <script src="/theme.js" />
      </head>
      <body>
        <Providers>
          <AuthGuard>
            <Shell>{children}</Shell>
          </AuthGuard>
        </Providers>
      </body>
    </html>
  );
}
